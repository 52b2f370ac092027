/* The C interface of uvrs, which is that of libuv.
 *
 * A function that returns `int` returns a negative `uv_errno_t` if it fails. A loop and its
 * handles belong to one thread. The caller owns the memory of handles and requests, which must
 * stay where it is until their last callback. A field with no comment may be private.
 */

#ifndef __linux__
#error "This header describes the layouts of Linux."
#endif

/* Programs written for libuv count on getting all of these from here. */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <pwd.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <termios.h>

#include "uv/errno.h"
#include "uv/version.h"

/* A strict standard mode hides these. */
struct addrinfo;
#ifndef NI_MAXHOST
#define NI_MAXHOST 1025
#endif
#ifndef NI_MAXSERV
#define NI_MAXSERV 32
#endif

typedef struct dirent uv__dirent_t;

/* Programs test for features with these. */
#define UV_LOOP_USE_IO_URING_SQPOLL UV_LOOP_USE_IO_URING_SQPOLL
#ifdef DT_UNKNOWN
#define HAVE_DIRENT_TYPES
#endif

#ifndef UV_EXTERN
#ifdef __GNUC__
#define UV_EXTERN __attribute__((visibility("default")))
#else
#define UV_EXTERN
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

@DECLARATIONS@

#ifdef __cplusplus
}

/* C++ does not turn an `int` into an enum by itself. */
extern "C++" inline int uv_tty_set_mode(uv_tty_t* handle, int mode) {
  return uv_tty_set_mode(handle, static_cast<uv_tty_mode_t>(mode));
}
#endif
