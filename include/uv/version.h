/* Part of uvrs, written by `cargo xtask header` from crates/capi/src. Do not edit. */

#ifndef UV_VERSION_H
#define UV_VERSION_H

/* The version of libuv whose interface this is. */
#define UV_VERSION_MAJOR 1
#define UV_VERSION_MINOR 52
#define UV_VERSION_PATCH 1
#define UV_VERSION_IS_RELEASE 1
#define UV_VERSION_HEX ((UV_VERSION_MAJOR << 16) | (UV_VERSION_MINOR << 8) | UV_VERSION_PATCH)

/* What follows the numbers in the version of a pre-release. */
#define UV_VERSION_SUFFIX ""

#endif
