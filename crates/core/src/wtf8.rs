//! WTF-8: UTF-8 that may also hold unpaired surrogates, so that any UTF-16 survives a round trip.

use std::iter;

use uvrs_sys::{Error, Result};

/// The WTF-8 bytes for `units`.
pub fn from_utf16(units: &[u16]) -> impl Iterator<Item = u8> {
    char::decode_utf16(units.iter().copied()).flat_map(|decoded| {
        let mut bytes = [0; 4];
        let length = match decoded {
            Ok(character) => character.encode_utf8(&mut bytes).len(),
            Err(error) => {
                let [high, low] = error.unpaired_surrogate().to_be_bytes();
                bytes = [0xED, 0x80 | (high & 0x0F) << 2 | low >> 6, 0x80 | low & 0x3F, 0];
                3
            }
        };
        bytes.into_iter().take(length)
    })
}

/// The UTF-16 units for `bytes`, with `ECHARSET` in place of each malformed sequence.
pub fn to_utf16(mut bytes: &[u8]) -> impl Iterator<Item = Result<u16>> {
    let mut low_surrogate = None;
    iter::from_fn(move || {
        if let Some(unit) = low_surrogate.take() {
            return Some(Ok(unit));
        }
        if let [0xED, middle @ 0xA0..=0xBF, last @ 0x80..=0xBF, rest @ ..] = bytes {
            bytes = rest;
            return Some(Ok(0xD000 | u16::from(middle & 0x3F) << 6 | u16::from(last & 0x3F)));
        }
        let chunk = bytes[..bytes.len().min(4)].utf8_chunks().next()?;
        let Some(character) = chunk.valid().chars().next() else {
            bytes = &bytes[chunk.invalid().len()..];
            return Some(Err(Error::ECHARSET));
        };
        bytes = &bytes[character.len_utf8()..];
        let mut units = [0; 2];
        low_surrogate = character.encode_utf16(&mut units).get(1).copied();
        Some(Ok(units[0]))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::string::bytes_regex;

    use super::*;

    #[test]
    fn any_utf16_survives_a_round_trip() {
        let mut random = fastrand::Rng::with_seed(8);
        let edges = [0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xD800, 0xDBFF, 0xDC00, 0xDFFF, 0xFFFF];
        for _ in 0..5000 {
            let unit =
                |_| if random.bool() { random.choice(edges).unwrap() } else { random.u16(..) };
            let units: Vec<u16> = (0..5).map(unit).collect();
            let bytes: Vec<u8> = from_utf16(&units).collect();
            if let Ok(text) = String::from_utf16(&units) {
                assert_eq!(bytes, text.as_bytes());
            }
            assert_eq!(to_utf16(&bytes).collect::<Result<Vec<_>>>(), Ok(units));
        }
    }

    #[test]
    fn malformed_sequences_are_errors_that_spare_what_follows() {
        for bad in [&b"\xFF"[..], b"\xC0\x80", b"\xE0\x80\x81", b"\xF4\x90\x80\x80", b"\xED\xA0"] {
            let mut units: Vec<_> = to_utf16(&[bad, b"a"].concat()).collect();
            units.dedup();
            assert_eq!(units, [Err(Error::ECHARSET), Ok(0x61)]);
        }
    }

    proptest! {
        #[test]
        fn fuzz_bytes_are_read_as_utf8_but_for_surrogates(
            bytes in bytes_regex(r"(.|(?s-u:.|[\xC0\xE0\xED\xF0\xF4][\x80-\xBF]{0,3})){0,8}").unwrap(),
        ) {
            let units = to_utf16(&bytes).collect::<Result<Vec<_>>>();
            let surrogate = |it: &[u8]| matches!(it, [0xED, 0xA0..=0xBF, 0x80..=0xBF]);
            let mut rest = bytes.clone();
            while let Some(at) = rest.windows(3).position(surrogate) {
                rest[at..at + 3].fill(b'?');
            }
            prop_assert_eq!(units.is_ok(), str::from_utf8(&rest).is_ok());
            if let Ok(text) = str::from_utf8(&bytes) {
                prop_assert_eq!(units, Ok(text.encode_utf16().collect()));
            }
        }
    }
}
