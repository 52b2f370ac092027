/* The pool: its size, its lanes, cancelling, fork and shutdown. */

#include "check.h"

#include <dirent.h>
#include <sys/wait.h>

static uv_sem_t started, gate;
static int finished, cancelled;

static void nothing(uv_work_t* job) { (void) job; }

static void park(uv_work_t* job) {
  (void) job;
  uv_sem_post(&started);
  uv_sem_wait(&gate);
}

static void count(uv_work_t* job, int status) {
  (void) job;
  if (status == UV_ECANCELED) cancelled++;
  else if (status == 0) finished++;
}

/* Fills `threads` threads, and queues the rest of `total` jobs behind them. */
static void occupy(uv_work_t* jobs, int total, int threads) {
  CHECK_OK(uv_sem_init(&started, 0));
  CHECK_OK(uv_sem_init(&gate, 0));
  for (int i = 0; i < total; i++) CHECK_OK(uv_queue_work(uv_default_loop(), &jobs[i], park, count));
  for (int i = 0; i < threads; i++) uv_sem_wait(&started);
}

static void release(int jobs) {
  for (int i = 0; i < jobs; i++) uv_sem_post(&gate);
  CHECK_OK(uv_run(uv_default_loop(), UV_RUN_DEFAULT));
}

static int thread_count(void) {
  DIR* tasks = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent* task; (task = readdir(tasks)) != NULL;) count += task->d_name[0] != '.';
  closedir(tasks);
  return count;
}

TEST(four_jobs_run_and_the_rest_can_be_cancelled) {
  uv_work_t jobs[7];
  occupy(jobs, 7, 4);
  CHECK_EQ(uv_cancel((uv_req_t*) &jobs[3]), UV_EBUSY);
  CHECK_OK(uv_cancel((uv_req_t*) &jobs[5]));
  CHECK_OK(uv_cancel((uv_req_t*) &jobs[4]));
  CHECK_EQ(cancelled, 0);
  release(5);
  CHECK_EQ(finished, 5);
  CHECK_EQ(cancelled, 2);
  CHECK_EQ(uv_cancel((uv_req_t*) &jobs[6]), UV_EBUSY);
}

TEST(the_size_comes_from_the_environment) {
  uv_work_t jobs[10];
  setenv("UV_THREADPOOL_SIZE", "9", 1);
  occupy(jobs, 10, 9);
  CHECK_OK(uv_cancel((uv_req_t*) &jobs[9]));
  release(9);
  CHECK_EQ(finished, 9);
}

static void synced(uv_fs_t* request) {
  CHECK_EQ(request->result, UV_EBADF);
  uv_fs_req_cleanup(request);
  uv_stop(request->loop);
}

TEST_DIFFERENCE(parked_jobs_do_not_starve_files) {
  uv_work_t jobs[8];
  uv_fs_t sync;
  occupy(jobs, 8, 4);
  CHECK_OK(uv_fs_fsync(uv_default_loop(), &sync, 999, synced));
  CHECK_EQ(uv_run(uv_default_loop(), UV_RUN_DEFAULT), 1);
  release(8);
  CHECK_EQ(finished, 8);
}

TEST(a_forked_child_has_a_pool_of_its_own) {
  uv_work_t jobs[4], job;
  uv_loop_t loop;
  int status;
  occupy(jobs, 4, 4);
  if (fork() == 0) {
    CHECK_OK(uv_loop_init(&loop));
    CHECK_OK(uv_queue_work(&loop, &job, nothing, count));
    CHECK_OK(uv_run(&loop, UV_RUN_DEFAULT));
    exit(finished != 1);
  }
  CHECK_GT(wait(&status), 0);
  CHECK_EQ(status, 0);
  release(4);
}

static void leave(uv_timer_t* timer) {
  (void) timer;
  exit(0);
}

TEST_DIFFERENCE(an_exit_does_not_wait_for_a_parked_job) {
  uv_work_t job;
  uv_timer_t timer;
  occupy(&job, 1, 1);
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, leave, 0, 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  FAIL("the loop returned");
}

TEST(shutting_the_library_down_ends_its_threads) {
  uv_work_t jobs[4];
  occupy(jobs, 4, 4);
  release(4);
  int before = thread_count();
  uv_library_shutdown();
  /* A joined thread leaves /proc a moment later. */
  while (thread_count() > before - 4) sched_yield();
}
