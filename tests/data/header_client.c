/* Prints the name and the text of each embedded header of `k`. */
#include <stdio.h>

#include "k.fatbin.h"

int main(void) {
  int index;
  for (index = 0; index < k_fatbin_header_count; ++index) {
    printf("%s=%s|", k_fatbin_header_names[index], k_fatbin_headers[index]);
  }
  return 0;
}
