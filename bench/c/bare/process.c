/* Runs /bin/true by vfork and waits for it, one at a time. */
#include <sys/wait.h>
#include <unistd.h>

#include "workloads.h"

void process_spawn(size_t parent_mebibytes) {
  allocate(parent_mebibytes, MIB);
  measure_start();
  do {
    pid_t child = vfork();
    if (child == 0) {
      execl("/bin/true", "/bin/true", (char*)NULL);
      _exit(127);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
  } while (measure_count(1));
}
