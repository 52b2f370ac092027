/* PROGRAM WORKLOAD SIZE MILLIS, as bench/README.md describes. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness.h"

void fail(const char* file, int line, const char* condition) {
  fprintf(stderr, "%s:%d: not true: %s (errno %d)\n", file, line, condition, errno);
  _exit(1);
}

static void allow_many_descriptors(void) {
  struct rlimit limit;
  CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  limit.rlim_cur = limit.rlim_max;
  CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

int main(int argc, char** argv) {
  size_t size, millis;
  if (argc != 4 || sscanf(argv[2], "%zu", &size) != 1 || sscanf(argv[3], "%zu", &millis) != 1) {
    fprintf(stderr, "usage: %s WORKLOAD SIZE MILLIS\n", argv[0]);
    return 2;
  }
  for (const workload* each = workloads; each->name; each++) {
    if (strcmp(each->name, argv[1]) == 0) {
      allow_many_descriptors();
      measure_for(millis);
      each->run(size);
      measure_print();
      return 0;
    }
  }
  puts("null");
  return 0;
}
