#include "check.h"

#include "busy_pool.h"

static char bytes[1 << 20];
static int calls, last_status;

static void note(uv_random_t* request, int status, void* buffer, size_t length) {
  CHECK(request->type == UV_RANDOM && request->loop == uv_default_loop());
  CHECK(buffer == bytes && length == (size_t) request->data);
  calls++;
  last_status = status;
}

static int is_blank(const char* start) { return memcmp(start, (char[16]){0}, 16) == 0; }

TEST(exactly_the_bytes_asked_for_are_filled_before_a_later_callback) {
  const size_t lengths[] = {0, 16, 16, 1024, sizeof bytes - 16};
  for (size_t i = 0; i < COUNT_OF(lengths); i++) {
    uv_random_t request = {.data = (void*) lengths[i]};
    memset(bytes, 0, sizeof bytes);
    CHECK_OK(uv_random(uv_default_loop(), &request, bytes, lengths[i], 0, note));
    CHECK_EQ(calls, i);
    CHECK_OK(uv_run(uv_default_loop(), UV_RUN_DEFAULT));
    CHECK_EQ(calls, i + 1);
    CHECK_OK(last_status);
    for (size_t at = 0; at <= lengths[i]; at += 16) CHECK_EQ(is_blank(bytes + at), at == lengths[i]);
  }
}

TEST(a_blocking_call_needs_no_loop_and_checks_its_arguments) {
  CHECK_EQ(uv_random(NULL, NULL, bytes, 16, 1, NULL), UV_EINVAL);
  CHECK_EQ(uv_random(NULL, NULL, bytes, 1u << 31, 1, NULL), UV_E2BIG);
  CHECK_EQ(uv_random(NULL, NULL, NULL, 16, 0, NULL), UV_EFAULT);
  CHECK_OK(uv_random(NULL, NULL, NULL, 0, 0, NULL));
  CHECK(is_blank(bytes));
  CHECK_OK(uv_random(NULL, NULL, bytes, 16, 0, NULL));
  CHECK(!is_blank(bytes));
}

TEST(even_a_short_request_queues_behind_a_busy_pool_and_can_be_cancelled) {
  uv_random_t request = {.data = (void*) 16};
  CHECK_OK(uv_random(NULL, NULL, bytes + 16, 16, 0, NULL));
  occupy_pool(uv_default_loop());
  CHECK_OK(uv_random(uv_default_loop(), &request, bytes, 16, 0, note));
  CHECK_OK(uv_cancel((uv_req_t*) &request));
  release_pool();
  CHECK_OK(uv_run(uv_default_loop(), UV_RUN_DEFAULT));
  CHECK(calls == 1 && last_status == UV_ECANCELED && is_blank(bytes));
}
