/* Sockets. Readiness comes from epoll wherever an event loop would have to ask for it. */
#include <errno.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "workloads.h"

enum { EVENTS_PER_WAIT = 1024, SMALL_WRITE_BYTES = 4096 };

static struct epoll_event events[EVENTS_PER_WAIT];
static char buffer[CHUNK_BYTES];
static int poller = -1;

static void watch(int socket, epoll_data_t data) {
  if (poller < 0) poller = epoll_create1(0);
  struct epoll_event interest = {EPOLLIN, data};
  CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, socket, &interest) == 0);
}

static int wait_for_events(void) {
  int count = epoll_wait(poller, events, EVENTS_PER_WAIT, -1);
  CHECK(count > 0);
  return count;
}

static int listen_on_loopback(struct sockaddr_in* address) {
  int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  *address = bind_to_loopback(listener);
  CHECK(listen(listener, SOMAXCONN) == 0);
  watch(listener, (epoll_data_t){.fd = listener});
  return listener;
}

static void connect_without_delay(int sockets[2]) {
  connected_tcp_sockets(sockets);
  for (int i = 0; i < 2; i++)
    CHECK(setsockopt(sockets[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
}

void loop_turn(size_t listeners) {
  for (size_t i = 0; i < listeners; i++) listen_on_loopback(&(struct sockaddr_in){0});
  measure_start();
  do CHECK(epoll_wait(poller, events, EVENTS_PER_WAIT, 0) == 0);
  while (measure_count(1));
}

typedef struct {
  int socket;
  bool is_client;
} endpoint;

void tcp_echo(size_t connections) {
  endpoint* ends = allocate(2 * connections, sizeof *ends);
  for (size_t i = 0; i < connections; i++) {
    int sockets[2];
    connect_without_delay(sockets);
    for (int side = 0; side < 2; side++, ends++) {
      *ends = (endpoint){sockets[side], side == 0};
      watch(ends->socket, (epoll_data_t){.ptr = ends});
    }
    CHECK(send(sockets[0], pattern_at(0), MESSAGE_BYTES, 0) == MESSAGE_BYTES);
  }
  measure_start();
  for (;;) {
    for (int i = 0, ready = wait_for_events(); i < ready; i++) {
      endpoint* end = events[i].data.ptr;
      CHECK(recv(end->socket, buffer, sizeof buffer, 0) == MESSAGE_BYTES);
      CHECK(matches_pattern(buffer, MESSAGE_BYTES, 0));
      if (end->is_client && !measure_count(1)) return;
      CHECK(send(end->socket, buffer, MESSAGE_BYTES, 0) == MESSAGE_BYTES);
    }
  }
}

static void dial(const struct sockaddr_in* address) {
  int caller = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  CHECK(connect(caller, (struct sockaddr*)address, sizeof *address) == 0 || errno == EINPROGRESS);
  watch(caller, (epoll_data_t){.fd = caller});
}

void tcp_connect(size_t in_flight) {
  struct sockaddr_in address;
  int listener = listen_on_loopback(&address);
  for (size_t i = 0; i < in_flight; i++) dial(&address);
  measure_start();
  for (;;) {
    for (int i = 0, ready = wait_for_events(); i < ready; i++) {
      int socket = events[i].data.fd;
      if (socket == listener) {
        /* An accept that finds nobody costs more than asking epoll, unless many are waiting. */
        for (size_t left = in_flight; left-- && (socket = accept(listener, NULL, NULL)) >= 0;)
          CHECK(close(socket) == 0);
        continue;
      }
      CHECK(recv(socket, buffer, sizeof buffer, 0) == 0 && close(socket) == 0);
      if (!measure_count(1)) return;
      dial(&address);
    }
  }
}

/* One `send` a write; small ones are held back with MSG_MORE until the last of the burst. */
void tcp_burst(size_t bytes) {
  int sockets[2];
  uint64_t sent = 0, received = 0;
  connect_without_delay(sockets);
  watch(sockets[1], (epoll_data_t){0});
  measure_start();
  do {
    uint64_t end = sent + BURST_LENGTH * bytes;
    while (received < end) {
      ssize_t length = 1;
      while (sent < end && length > 0) {
        int more = bytes < SMALL_WRITE_BYTES && end - sent > bytes ? MSG_MORE : 0;
        length = send(sockets[0], pattern_at(sent), bytes - sent % bytes, MSG_DONTWAIT | more);
        CHECK(length > 0 || errno == EAGAIN);
        if (length > 0) sent += length;
      }
      wait_for_events();
      do {
        length = recv(sockets[1], buffer, sizeof buffer, 0);
        CHECK(length > 0 && matches_pattern(buffer, length, received));
        received += length;
      } while (length == sizeof buffer && received < sent);
    }
  } while (measure_count(BURST_LENGTH));
}

/* One segmented send and one `recvmmsg` a burst. */
void udp_burst(size_t bytes) {
  CHECK(BURST_LENGTH * bytes < sizeof buffer);
  int sender = socket(AF_INET, SOCK_DGRAM, 0), receiver = socket(AF_INET, SOCK_DGRAM, 0);
  struct sockaddr_in address = bind_to_loopback(receiver);
  CHECK(setsockopt(sender, IPPROTO_UDP, UDP_SEGMENT, &(int){bytes}, sizeof(int)) == 0);
  watch(receiver, (epoll_data_t){0});
  struct iovec slots[BURST_LENGTH];
  struct mmsghdr messages[BURST_LENGTH];
  for (int i = 0; i < BURST_LENGTH; i++) {
    slots[i] = (struct iovec){buffer + i * bytes, bytes};
    messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &slots[i], .msg_iovlen = 1}};
  }
  measure_start();
  uint64_t burst = 0;
  do {
    CHECK(sendto(sender, pattern_at(++burst), BURST_LENGTH * bytes, 0, (struct sockaddr*)&address,
                 sizeof address) > 0);
    wait_for_events();
    CHECK(recvmmsg(receiver, messages, BURST_LENGTH, 0, NULL) == BURST_LENGTH);
    CHECK(matches_pattern(buffer, BURST_LENGTH * bytes, burst));
  } while (measure_count(BURST_LENGTH));
}
