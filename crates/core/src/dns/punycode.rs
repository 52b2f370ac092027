//! Host names in ASCII, by Punycode (RFC 3492) alone: as in libuv, nothing is folded or normalised.

use uvrs_sys::{Error, Result};

/// The most bytes that a host name can have.
const LONGEST: usize = 255;
const BASE: u32 = 36;
const THRESHOLDS: (u32, u32) = (1, 26);

/// `host` with each label that is not ASCII in its `xn--` form.
///
/// A name that is empty, not UTF-8, or longer than 255 bytes once encoded gives `EINVAL`.
pub(super) fn to_ascii(host: &[u8]) -> Result<Vec<u8>> {
    // Every character gives at least a byte. This bound also keeps the arithmetic from overflowing.
    if host.is_empty() || host.len() > LONGEST * char::MAX_LEN_UTF8 {
        return Err(Error::EINVAL);
    }
    let host = str::from_utf8(host).map_err(|_| Error::EINVAL)?;
    let mut ascii = Vec::with_capacity(host.len() + 1);
    for label in host.split(['.', '\u{3002}', '\u{FF0E}', '\u{FF61}']) {
        if label.is_ascii() {
            ascii.extend(label.bytes());
        } else {
            encode(label, &mut ascii);
        }
        ascii.push(b'.');
    }
    ascii.pop();
    if ascii.len() > LONGEST { Err(Error::EINVAL) } else { Ok(ascii) }
}

/// Writes the ASCII characters, then where to insert each of the others, from the lowest up.
fn encode(label: &str, out: &mut Vec<u8>) {
    out.extend(b"xn--");
    out.extend(label.bytes().filter(u8::is_ascii));
    let basic = label.bytes().filter(u8::is_ascii).count() as u32;
    if basic > 0 {
        out.push(b'-');
    }
    let points = || label.chars().map(u32::from);
    let (mut floor, mut delta, mut bias, mut placed) = (0x80, 0, 72, basic);
    while let Some(next) = points().filter(|&point| point >= floor).min() {
        delta += (next - floor) * (placed + 1);
        for point in points().filter(|&point| point <= next) {
            if point < next {
                delta += 1;
                continue;
            }
            write_number(delta, bias, out);
            bias = adapt(delta, placed + 1, placed == basic);
            (delta, placed) = (0, placed + 1);
        }
        (delta, floor) = (delta + 1, next + 1);
    }
}

/// Writes a variable-length number, whose last digit is the one below its threshold.
fn write_number(mut number: u32, bias: u32, out: &mut Vec<u8>) {
    const DIGITS: &[u8; BASE as usize] = b"abcdefghijklmnopqrstuvwxyz0123456789";
    for position in 1.. {
        let threshold = (position * BASE).saturating_sub(bias).clamp(THRESHOLDS.0, THRESHOLDS.1);
        let Some(above) = number.checked_sub(threshold) else { break };
        out.push(DIGITS[(threshold + above % (BASE - threshold)) as usize]);
        number = above / (BASE - threshold);
    }
    out.push(DIGITS[number as usize]);
}

/// The bias that suits the next number, if it is about as large as `delta`.
fn adapt(delta: u32, placed: u32, first: bool) -> u32 {
    const SPAN: u32 = BASE - THRESHOLDS.0;
    const SKEW: u32 = 38;
    let damped = delta / if first { 700 } else { 2 };
    let (mut delta, mut bias) = (damped + damped / placed, 0);
    while delta > SPAN * THRESHOLDS.1 / 2 {
        (delta, bias) = (delta / SPAN, bias + BASE);
    }
    bias + (SPAN + 1) * delta / (delta + SKEW)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::string::bytes_regex;

    use super::*;

    #[test]
    fn only_labels_outside_ascii_are_encoded() {
        for (host, ascii) in [
            ("localhost", "localhost"),
            (".a..B.", ".a..B."),
            ("grüße.test", "xn--gre-6ka8l.test"),
            ("Ærø。test", "xn--r-9da5m.test"),
            ("é．é｡", "xn--9ca.xn--9ca."),
            ("🦀.test", "xn--zs9h.test"),
            ("événement-à-répétition.test", "xn--vnement--rptition-vob6nbkb.test"),
            ("петлясобытий.test", "xn--90ahkehseshe2hyb.test"),
            ("事件循环1号.test", "xn--1-xv6a7mz4o21quk2a.test"),
        ] {
            assert_eq!(to_ascii(host.as_bytes()).as_deref(), Ok(ascii.as_bytes()), "{host}");
        }
    }

    #[test]
    fn the_limit_applies_to_the_encoded_name() {
        assert_eq!(to_ascii(&[b'a'; 255]).map(|ascii| ascii.len()), Ok(255));
        assert!(to_ascii("語".repeat(200).as_bytes()).is_ok());
        let widest_step = "a".repeat(1016) + "\u{10FFFF}";
        for host in ["a".repeat(256), "é.".repeat(40), widest_step, "é".repeat(1 << 20)] {
            assert_eq!(to_ascii(host.as_bytes()), Err(Error::EINVAL));
        }
    }

    #[test]
    fn a_name_must_be_utf8_and_not_empty() {
        for host in [&b""[..], b"\xFF.test", b"\xC0\x80", b"\xED\xA0\x80"] {
            assert_eq!(to_ascii(host), Err(Error::EINVAL));
        }
    }

    proptest! {
        #[test]
        fn fuzz_a_name_is_encoded_as_another_implementation_does(
            host in r"([a-zA-Z0-9-]|[é語🦀.。\u{80}\u{10FFFF}]|[^．｡]){1,70}",
        ) {
            let label = |label: &str| match label.is_ascii() {
                true => label.to_owned(),
                false => format!("xn--{}", ::punycode::encode(label).unwrap()),
            };
            let expected = host.split(['.', '。']).map(label).collect::<Vec<_>>().join(".");
            let expected = (expected.len() <= LONGEST).then(|| expected.into_bytes());
            prop_assert_eq!(to_ascii(host.as_bytes()).ok(), expected);
        }

        #[test]
        fn fuzz_any_bytes_give_ascii_or_an_error(
            host in bytes_regex(r"(a{0,600}|\u{10FFFF}{0,200}|.|(?s-u:.)){0,4}").unwrap(),
        ) {
            prop_assert!(to_ascii(&host).map_or(true, |it| it.is_ascii() && it.len() <= LONGEST));
        }
    }
}
