#include "check.h"

TEST(each_kind_has_the_size_of_its_struct_and_its_name) {
#define XX(upper, lower)                                                       \
  CHECK_EQ(uv_handle_size(UV_##upper), sizeof(uv_##lower##_t));                \
  CHECK_STR(uv_handle_type_name(UV_##upper), #lower);
  UV_HANDLE_TYPE_MAP(XX)
#undef XX
#define XX(upper, lower)                                                       \
  CHECK_EQ(uv_req_size(UV_##upper), sizeof(uv_##lower##_t));                   \
  CHECK_STR(uv_req_type_name(UV_##upper), #lower);
  UV_REQ_TYPE_MAP(XX)
#undef XX
  CHECK_EQ(uv_loop_size(), sizeof(uv_loop_t));
}

TEST(a_file_has_a_name_but_no_size) {
  CHECK_STR(uv_handle_type_name(UV_FILE), "file");
  CHECK_EQ(uv_handle_size(UV_FILE), SIZE_MAX);
}

TEST(an_unknown_kind_has_neither_name_nor_size) {
  const int kinds[] = {0, -1, UV_HANDLE_TYPE_MAX, 1000};
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    CHECK_EQ(uv_handle_type_name(kinds[i]), NULL);
    CHECK_EQ(uv_req_type_name(kinds[i]), NULL);
    CHECK_EQ(uv_handle_size(kinds[i]), SIZE_MAX);
    CHECK_EQ(uv_req_size(kinds[i]), SIZE_MAX);
  }
}

TEST(accessors_reach_the_public_fields) {
  uv_loop_t loop;
  uv_handle_t handle = {.loop = &loop, .type = UV_TCP};
  uv_req_t req = {.type = UV_WRITE};
  char bytes[3];
  uv_loop_set_data(&loop, bytes);
  uv_handle_set_data(&handle, bytes + 1);
  uv_req_set_data(&req, bytes + 2);
  CHECK(loop.data == bytes && uv_loop_get_data(&loop) == bytes);
  CHECK(handle.data == bytes + 1 && uv_handle_get_data(&handle) == bytes + 1);
  CHECK(req.data == bytes + 2 && uv_req_get_data(&req) == bytes + 2);
  CHECK_EQ(uv_handle_get_loop(&handle), &loop);
  CHECK_EQ(uv_handle_get_type(&handle), UV_TCP);
  CHECK_EQ(uv_req_get_type(&req), UV_WRITE);
}

TEST(a_buffer_keeps_its_base_and_a_length_past_two_gibibytes) {
  char byte = 0;
  uv_buf_t buf = uv_buf_init(&byte, 3000000000u);
  CHECK_EQ(buf.base, &byte);
  CHECK_EQ(buf.len, 3000000000u);
}

TEST(the_library_has_the_version_of_the_header) {
  char text[32];
  snprintf(text, sizeof text, "%d.%d.%d%s", UV_VERSION_MAJOR, UV_VERSION_MINOR, UV_VERSION_PATCH,
           UV_VERSION_SUFFIX);
  CHECK_STR(uv_version_string(), text);
  CHECK_EQ(uv_version(), UV_VERSION_HEX);
}
