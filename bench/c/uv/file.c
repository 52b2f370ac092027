/* Asynchronous operations on files that are in the page cache. */
#include <stdlib.h>

#include "workloads.h"

enum { STREAMED_BYTES = 16 * MIB };

/* One chain of requests, each started by the last one's callback. */
typedef struct {
  uv_fs_t request;
  char* path;
  uv_file file;
  uv_buf_t buffer;
  size_t offset;
} chain;

static ssize_t take_result(uv_fs_t* request) {
  ssize_t result = request->result;
  CHECK(result >= 0);
  uv_fs_req_cleanup(request);
  return result;
}

static void check_small_file_stat(uv_fs_t* request) {
  CHECK(request->statbuf.st_size == SMALL_FILE_BYTES);
  take_result(request);
}

static void run_on_small_files(size_t in_flight, void (*begin)(chain*)) {
  chain* chains = allocate(in_flight, sizeof *chains);
  for (size_t i = 0; i < in_flight; i++) {
    chains[i].path = create_file("small", i, SMALL_FILE_BYTES);
    chains[i].buffer = uv_buf_init(allocate(1, SMALL_FILE_BYTES), SMALL_FILE_BYTES);
  }
  for (size_t i = 0; i < in_flight; i++) begin(&chains[i]);
  run_measured();
}

static void begin_stat(chain* self);

static void on_stat(uv_fs_t* request) {
  check_small_file_stat(request);
  if (measure_count(1)) begin_stat((chain*)request);
}

static void begin_stat(chain* self) {
  CHECK(uv_fs_stat(uv_default_loop(), &self->request, self->path, on_stat) == 0);
}

void file_stat(size_t in_flight) { run_on_small_files(in_flight, begin_stat); }

static void on_light_stat(uv_fs_t* request) {
  check_small_file_stat(request);
  free(request);
  count_or_stop(1);
}

static void begin_light_stat(uv_timer_t* timer) {
  CHECK(uv_fs_stat(timer->loop, allocate(1, sizeof(uv_fs_t)), timer->data, on_light_stat) == 0);
}

void light_stat(size_t period_millis) {
  repeat_every(period_millis, begin_light_stat, create_file("small", 0, SMALL_FILE_BYTES));
  run_measured();
}

static void begin_read(chain* self);

static void on_close(uv_fs_t* request) {
  take_result(request);
  if (measure_count(1)) begin_read((chain*)request);
}

static void on_read(uv_fs_t* request) {
  chain* self = (chain*)request;
  CHECK(take_result(request) == SMALL_FILE_BYTES);
  CHECK(matches_pattern(self->buffer.base, SMALL_FILE_BYTES, 0));
  self->buffer.base[0] = 0;
  CHECK(uv_fs_close(uv_default_loop(), request, self->file, on_close) == 0);
}

static void on_fstat(uv_fs_t* request) {
  chain* self = (chain*)request;
  check_small_file_stat(request);
  CHECK(uv_fs_read(uv_default_loop(), request, self->file, &self->buffer, 1, -1, on_read) == 0);
}

static void on_open(uv_fs_t* request) {
  chain* self = (chain*)request;
  self->file = take_result(request);
  CHECK(uv_fs_fstat(uv_default_loop(), request, self->file, on_fstat) == 0);
}

static void begin_read(chain* self) {
  CHECK(uv_fs_open(uv_default_loop(), &self->request, self->path, O_RDONLY, 0, on_open) == 0);
}

void file_read(size_t in_flight) { run_on_small_files(in_flight, begin_read); }

static chain* open_chain(char* path, int flags) {
  chain* self = allocate(1, sizeof *self);
  self->path = path;
  uv_fs_open(uv_default_loop(), &self->request, path, flags, 0600, NULL);
  self->file = take_result(&self->request);
  return self;
}

static void read_chunk(chain* self);

static void on_chunk(uv_fs_t* request) {
  chain* self = (chain*)request;
  size_t length = take_result(request);
  CHECK(length > 0 && matches_pattern(self->buffer.base, length, self->offset));
  self->offset = (self->offset + length) % STREAMED_BYTES;
  if (measure_count(1)) read_chunk(self);
}

static void read_chunk(chain* self) {
  CHECK(uv_fs_read(uv_default_loop(), &self->request, self->file, &self->buffer, 1, self->offset,
                   on_chunk) == 0);
}

void file_stream(size_t chunk_bytes) {
  chain* self = open_chain(create_file("large", 0, STREAMED_BYTES), O_RDONLY);
  self->buffer = uv_buf_init(allocate(1, chunk_bytes), chunk_bytes);
  read_chunk(self);
  run_measured();
}

static void append(chain* self);

static void on_appended(uv_fs_t* request) {
  chain* self = (chain*)request;
  CHECK((size_t)take_result(request) == self->buffer.len);
  self->offset += self->buffer.len;
  if (measure_count(1)) append(self);
}

static void append(chain* self) {
  self->buffer.base = pattern_at(self->offset);
  CHECK(uv_fs_write(uv_default_loop(), &self->request, self->file, &self->buffer, 1, -1,
                    on_appended) == 0);
}

void file_append(size_t bytes) {
  CHECK(bytes <= CHUNK_BYTES);
  chain* self = open_chain(scratch_path("log", 0), O_WRONLY | O_CREAT | O_APPEND);
  self->buffer.len = bytes;
  append(self);
  run_measured();
  CHECK(file_matches_pattern(self->path, self->offset));
}

static char *original, *duplicate;

static void copy(uv_fs_t* request);

static void on_copied(uv_fs_t* request) {
  take_result(request);
  /* Overwriting would measure the disk: ext4 flushes a file that was truncated and rewritten. */
  if (measure_count(1)) CHECK(uv_fs_unlink(uv_default_loop(), request, duplicate, copy) == 0);
}

static void copy(uv_fs_t* request) {
  take_result(request);
  CHECK(uv_fs_copyfile(uv_default_loop(), request, original, duplicate, 0, on_copied) == 0);
}

void file_copy(size_t mebibytes) {
  static uv_fs_t request;
  original = create_file("original", 0, mebibytes * MIB);
  duplicate = create_file("duplicate", 0, 0);
  CHECK(uv_fs_unlink(uv_default_loop(), &request, duplicate, copy) == 0);
  run_measured();
  CHECK(file_matches_pattern(duplicate, mebibytes * MIB));
}
