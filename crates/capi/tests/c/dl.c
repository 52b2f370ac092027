#include "check.h"

TEST(a_missing_library_is_named_until_it_is_closed) {
  uv_lib_t lib;
  memset(&lib, 0xff, sizeof lib);
  CHECK_EQ(uv_dlopen("./no such library.so", &lib), -1);
  CHECK(strstr(uv_dlerror(&lib), "no such library.so"));
  CHECK(strstr(uv_dlerror(&lib), "no such library.so"));
  uv_dlclose(&lib);
  CHECK_STR(uv_dlerror(&lib), "no error");
}

TEST(a_missing_symbol_spoils_no_later_lookup) {
  uv_lib_t lib;
  void* symbol = &lib;
  CHECK_OK(uv_dlopen(NULL, &lib));
  CHECK_EQ(uv_dlsym(&lib, "no_such_symbol", &symbol), -1);
  CHECK_EQ(symbol, NULL);
  CHECK(strstr(uv_dlerror(&lib), "no_such_symbol"));
  CHECK_OK(uv_dlsym(&lib, "getpid", &symbol));
  CHECK_EQ(((pid_t(*)(void)) symbol)(), getpid());
  CHECK(strstr(uv_dlerror(&lib), "no_such_symbol"));
  uv_dlclose(&lib);
  uv_dlclose(&lib);
}
