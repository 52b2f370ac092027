//! The Windows console. Each test runs again in a child, which has a console to itself.

#![cfg(windows)]

use std::fs::File;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::sync::mpsc;

use uvrs::{Loop, Signal, SignalKind, Tty, TtyMode};
use windows_sys::Win32::System::Console::{self as console, INPUT_RECORD};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

fn on_a_new_console(test: impl FnOnce(&Loop, File)) {
    if std::env::var_os("OWN_CONSOLE").is_some() {
        return test(&Loop::new().unwrap(), open("CONIN$"));
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]).env("OWN_CONSOLE", "1");
    let output = child.creation_flags(CREATE_NO_WINDOW).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains(" 1 passed"), "{said}");
}

fn open(name: &str) -> File {
    File::options().read(true).write(true).open(name).unwrap()
}

fn press(input: &File, keys: &str) {
    /// Both the character and the key.
    const ENTER: u16 = 13;
    for unit in keys.encode_utf16() {
        let mut key =
            console::KEY_EVENT_RECORD { bKeyDown: 1, wRepeatCount: 1, ..Default::default() };
        key.wVirtualKeyCode = if unit == ENTER { ENTER } else { 0 };
        key.uChar.UnicodeChar = unit;
        let mut record =
            INPUT_RECORD { EventType: console::KEY_EVENT as u16, ..Default::default() };
        record.Event.KeyEvent = key;
        // SAFETY: there is one record, and the count is writable.
        let sent =
            unsafe { console::WriteConsoleInputW(input.as_raw_handle(), &record, 1, &mut 0) };
        assert_ne!(sent, 0);
    }
}

fn echoes(input: &File) -> bool {
    let mut mode = 0;
    // SAFETY: the mode is writable.
    assert_ne!(unsafe { console::GetConsoleMode(input.as_raw_handle(), &mut mode) }, 0);
    mode & console::ENABLE_ECHO_INPUT != 0
}

fn read_once(tty: &Tty) -> String {
    let (sender, text) = mpsc::channel();
    let on_read = move |tty: &Tty, bytes: std::io::Result<&[u8]>| {
        sender.send(bytes.unwrap().to_vec()).unwrap();
        tty.pause();
    };
    tty.read_start(on_read).unwrap();
    tty.event_loop().run();
    String::from_utf8(text.try_recv().unwrap()).unwrap()
}

#[test]
fn a_console_gives_lines_and_then_raw_keys_until_it_closes() {
    on_a_new_console(|lp, input| {
        let tty = Tty::open(lp, &input).unwrap();
        press(&input, "né\r");
        assert_eq!(read_once(&tty), "né\r\n");
        tty.set_mode(TtyMode::Raw).unwrap();
        press(&input, "é");
        assert_eq!((read_once(&tty), echoes(&input)), ("é".into(), false));
        tty.close();
        assert!(echoes(&input));
    });
}

#[test]
fn a_pause_or_a_change_of_mode_loses_nothing_that_is_typed() {
    on_a_new_console(|lp, input| {
        let tty = Tty::open(lp, &input).unwrap();
        let type_into_a_read = |keys| {
            tty.read_start(|_, _| panic!("the line has not ended")).unwrap();
            lp.run_nowait();
            press(&input, keys);
        };
        type_into_a_read("né");
        tty.pause();
        // The console hears of a pause at the next poll.
        lp.set_immediate(|_| {});
        lp.run();
        assert_eq!(read_once(&tty), "né");
        type_into_a_read("ab");
        tty.set_mode(TtyMode::Raw).unwrap();
        assert_eq!(read_once(&tty), "ab");
        press(&input, "\x1e");
        assert_eq!(read_once(&tty), "\x1e");
    });
}

#[test]
fn a_new_size_is_a_window_change() {
    on_a_new_console(|lp, input| {
        let (sender, heard) = mpsc::channel();
        Signal::new(lp)
            .start_once(SignalKind::WINDOW_CHANGE, move |_| sender.send(()).unwrap())
            .unwrap();
        let (screen, wider) = (open("CONOUT$"), console::COORD { X: 333, Y: 9999 });
        // SAFETY: the call touches no memory.
        let resized = unsafe { console::SetConsoleScreenBufferSize(screen.as_raw_handle(), wider) };
        assert_ne!(resized, 0);
        lp.run();
        heard.try_recv().unwrap();
        assert_eq!(Tty::open(lp, &input).unwrap().size().unwrap().columns, 333);
    });
}

#[test]
fn a_character_that_is_split_between_writes_is_shown_whole() {
    on_a_new_console(|lp, input| {
        let screen = open("CONOUT$");
        let tty = Tty::open(lp, &screen).unwrap();
        for byte in "aé".bytes() {
            tty.write(vec![byte], |_, written| written.unwrap());
        }
        lp.run();
        let (mut shown, corner) = ([0; 2], console::COORD::default());
        // SAFETY: there is room for two units, and the count is writable.
        unsafe {
            console::ReadConsoleOutputCharacterW(
                screen.as_raw_handle(),
                shown.as_mut_ptr(),
                2,
                corner,
                &mut 0,
            )
        };
        assert_eq!(String::from_utf16_lossy(&shown), "aé");
        assert!(tty.size().unwrap().columns > 0);
        assert_eq!(tty.size().unwrap(), Tty::open(lp, &input).unwrap().size().unwrap());
    });
}

#[test]
fn ctrl_c_is_an_interrupt() {
    on_a_new_console(|lp, _| {
        let (sender, heard) = mpsc::channel();
        Signal::new(lp)
            .start_once(SignalKind::INTERRUPT, move |_| sender.send(()).unwrap())
            .unwrap();
        // SAFETY: neither call touches memory. The first undoes any inherited ignoring of Ctrl-C.
        unsafe {
            console::SetConsoleCtrlHandler(None, 0);
            assert_ne!(console::GenerateConsoleCtrlEvent(console::CTRL_C_EVENT, 0), 0);
        }
        lp.run();
        heard.try_recv().unwrap();
    });
}
