#include "check.h"

/* A letter, a pair of surrogates, and a surrogate on its own. */
static const uint16_t UTF16[] = {'a', 0xd83d, 0xde00, 0xdc00, 0};
static const char WTF8[] = "a\xf0\x9f\x98\x80\xed\xb0\x80";

TEST(unpaired_surrogates_survive_a_round_trip) {
  char* text = NULL;
  size_t length;
  uint16_t back[5];
  CHECK_EQ(uv_utf16_length_as_wtf8(UTF16, -1), 8);
  CHECK_OK(uv_utf16_to_wtf8(UTF16, -1, &text, &length));
  CHECK_EQ(length, 8);
  CHECK_STR(text, WTF8);
  CHECK_EQ(uv_wtf8_length_as_utf16(text), 5);
  uv_wtf8_to_utf16(text, back, 5);
  CHECK_MEM(back, UTF16, sizeof back);
  free(text);
}

TEST(a_given_length_may_split_a_pair_or_span_a_zero) {
  CHECK_EQ(uv_utf16_length_as_wtf8(UTF16, 2), 4);
  CHECK_EQ(uv_utf16_length_as_wtf8(UTF16, 5), 9);
  CHECK_EQ(uv_utf16_length_as_wtf8(UTF16, 0), 0);
}

TEST(a_short_buffer_gets_a_prefix_and_the_length_needed) {
  for (size_t room = 0; room <= 9; room++) {
    char buffer[12], *text = memset(buffer, '#', sizeof buffer);
    size_t length = room, written = room < 8 ? room : 8;
    CHECK_EQ(uv_utf16_to_wtf8(UTF16, 4, &text, &length), room < 8 ? UV_ENOBUFS : 0);
    CHECK_EQ(length, 8);
    CHECK_MEM(buffer, WTF8, written);
    CHECK_MEM(buffer + written, "\0#", 2);
  }
  size_t length = 0;
  CHECK_OK(uv_utf16_to_wtf8(UTF16, -1, NULL, &length));
  CHECK_EQ(length, 8);
}

TEST(malformed_text_has_no_length) {
  const char* bad[] = {"\xff", "\x80", "\xc0\x80", "a\xe2\x82", "\xf4\x90\x80\x80"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) CHECK_EQ(uv_wtf8_length_as_utf16(bad[i]), -1);
  CHECK_EQ(uv_wtf8_length_as_utf16(""), 1);
}

TEST_DIFFERENCE(an_overlong_form_is_malformed) {
  CHECK_EQ(uv_wtf8_length_as_utf16("\xe0\x80\xaf"), -1);
}

TEST_DIFFERENCE(conversion_stays_inside_the_buffer_whatever_the_text) {
  uint16_t units[] = {7, 7, 7, 7}, expected[] = {0xfffd, 'x', 0, 7};
  uv_wtf8_to_utf16("\xffxyz", units, 3);
  CHECK_MEM(units, expected, sizeof units);
}
