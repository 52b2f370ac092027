/* Runs /bin/true and waits for it, one at a time. */
#include <stdlib.h>

#include "workloads.h"

static void spawn(uv_process_t* process);

static void on_closed(uv_handle_t* handle) {
  if (measure_count(1)) spawn((uv_process_t*)handle);
}

static void on_exited(uv_process_t* process, int64_t status, int signal) {
  CHECK(status == 0 && signal == 0);
  uv_close((uv_handle_t*)process, on_closed);
}

static void spawn(uv_process_t* process) {
  char* arguments[] = {"/bin/true", NULL};
  uv_process_options_t options = {.file = arguments[0], .args = arguments, .exit_cb = on_exited};
  CHECK(uv_spawn(uv_default_loop(), process, &options) == 0);
}

void process_spawn(size_t parent_mebibytes) {
  static uv_process_t process;
  /* Or each child would load libuv too, and that would be timed. */
  CHECK(unsetenv("LD_PRELOAD") == 0);
  allocate(parent_mebibytes, MIB);
  spawn(&process);
  run_measured();
}
