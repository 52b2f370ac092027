/* Files, on one thread, with the calls that refuse to wait for a disk where there are such. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "workloads.h"

static void visit_small_files(size_t count, int flags, void (*visit)(int file)) {
  char** paths = allocate(count, sizeof *paths);
  for (size_t i = 0; i < count; i++) paths[i] = create_file("small", i, SMALL_FILE_BYTES);
  struct open_how how = {.flags = flags, .resolve = RESOLVE_CACHED};
  size_t next = 0;
  measure_start();
  do {
    const char* path = paths[next++ % count];
    int file = syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    /* A rename or a mount anywhere in the system can make a cached look-up give up. */
    if (file < 0) file = open(path, flags);
    visit(file);
    CHECK(close(file) == 0);
  } while (measure_count(1));
}

static void check_size(int file) {
  struct statx status;
  CHECK(statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) == 0);
  CHECK(status.stx_size == SMALL_FILE_BYTES);
}

static void check_contents(int file) {
  char bytes[SMALL_FILE_BYTES];
  check_size(file);
  ssize_t length = preadv2(file, &(struct iovec){bytes, sizeof bytes}, 1, -1, RWF_NOWAIT);
  /* Not every file system takes the flag. */
  if (length < 0) length = read(file, bytes, sizeof bytes);
  CHECK(length == sizeof bytes && matches_pattern(bytes, sizeof bytes, 0));
}

void file_stat(size_t files) { visit_small_files(files, O_PATH, check_size); }

void file_read(size_t files) { visit_small_files(files, O_RDONLY, check_contents); }

void file_append(size_t bytes) {
  char* path = scratch_path("log", 0);
  int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  size_t written = 0;
  measure_start();
  do {
    CHECK((size_t)write(file, pattern_at(written), bytes) == bytes);
    written += bytes;
  } while (measure_count(1));
  CHECK(file_matches_pattern(path, written));
}
