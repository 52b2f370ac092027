//! Operations on files that are in the page cache.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use futures_lite::StreamExt;
use uvrs::watch::FsEvent;

use super::{in_flight, now_and_then};
use crate::fixture::*;
use crate::runtime::{File, Runtime};
use crate::stopwatch::Stopwatch;

async fn stat_small<R: Runtime>(path: &Path) {
    assert_eq!(R::file_size(path).await, SMALL_FILE_BYTES as u64);
}

pub async fn stat<R: Runtime>(files: usize, watch: &'static Stopwatch) {
    in_flight::<R, _>(create_files(files, SMALL_FILE_BYTES), watch, stat_small::<R>).await;
}

pub async fn light_stat<R: Runtime>(millis: usize, watch: &Stopwatch) {
    let path = create_file("small", SMALL_FILE_BYTES);
    now_and_then::<R>(millis, watch, async || stat_small::<R>(path).await).await;
}

pub async fn read<R: Runtime>(files: usize, watch: &'static Stopwatch) {
    let read = async |path| check_message(&R::read(path).await, 0, SMALL_FILE_BYTES);
    in_flight::<R, _>(create_files(files, SMALL_FILE_BYTES), watch, read).await;
}

pub async fn stream<R: Runtime>(bytes: usize, watch: &Stopwatch) {
    let mut file = R::File::open(create_file("large", STREAMED_BYTES)).await;
    let (mut buffer, mut offset) = (vec![1; bytes], 0);
    let read = async || {
        file.fill(&mut buffer, offset as u64).await;
        check_message(&buffer, offset, bytes);
        offset = (offset + bytes) % STREAMED_BYTES;
    };
    watch.repeat(1, read).await;
}

pub async fn append<R: Runtime>(bytes: usize, watch: &Stopwatch) {
    let path = scratch_path("log");
    let (mut file, mut offset) = (R::File::open_log(path).await, 0);
    let append = async || {
        file.append(pattern(offset, bytes), offset as u64).await;
        offset += bytes;
    };
    watch.repeat(1, append).await;
    check_file(path, offset);
}

pub async fn copy<R: Runtime>(mebibytes: usize, watch: &Stopwatch) {
    let (original, copy) = (create_file("original", mebibytes * MIB), create_file("copy", 0));
    let replace = async || {
        R::remove(copy).await;
        R::copy(original, copy).await;
    };
    watch.repeat(1, replace).await;
    check_file(copy, mebibytes * MIB);
}

pub async fn scan<R: Runtime>(entries: usize, watch: &Stopwatch) {
    create_files(entries, 0);
    let scan = async || {
        let mut seen = 0;
        R::list(Path::new("."), |name| {
            check_entry(name);
            seen += 1;
        })
        .await;
        assert_eq!(seen, entries);
    };
    watch.repeat(1, scan).await;
}

pub async fn watch(files: usize, watch: &Stopwatch) {
    let paths = create_files(files, 0);
    let mut events: Vec<_> = paths.iter().map(|path| uvrs::watch::watch(path).unwrap()).collect();
    let mut dice = Dice::default();
    let change = async || {
        let changed = dice.below(files);
        std::fs::set_permissions(paths[changed], Permissions::from_mode(0o600)).unwrap();
        assert!(matches!(events[changed].next().await, Some(Ok(FsEvent::Modified(_)))));
    };
    watch.repeat(1, change).await;
}
