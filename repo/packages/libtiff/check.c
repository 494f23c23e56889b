#include <stdio.h>
#include <tiffio.h>

int main(void) {
  printf("jpeg %d, deflate %d\n", TIFFIsCODECConfigured(COMPRESSION_JPEG),
         TIFFIsCODECConfigured(COMPRESSION_DEFLATE));
  return 0;
}
