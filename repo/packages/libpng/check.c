#include <png.h>
#include <stdio.h>

int main(void) {
  unsigned char pixels[] = {0, 255};
  png_image out = {.version = PNG_IMAGE_VERSION, .width = 2, .height = 1};
  png_image in = {.version = PNG_IMAGE_VERSION};
  if (!png_image_write_to_file(&out, "check.png", 0, pixels, 0, NULL)) return 1;
  if (!png_image_begin_read_from_file(&in, "check.png")) return 1;
  printf("%u by %u\n", in.width, in.height);
  return 0;
}
