/* A stand-in compiler with two bugs, which raise the same signal in different functions. Two kinds
 * of program meet the first. */

#include <stdio.h>
#include <string.h>

static char source[1 << 20];
int *volatile nowhere;

void fold(void) { *nowhere = 1; }

void lower(void) { *nowhere = 2; }

int main(int count, char **arguments) {
  FILE *file = count > 1 ? fopen(arguments[1], "r") : NULL;
  if (!file || !fread(source, 1, sizeof source - 1, file)) return 1;
  if (strstr(source, "findMSB") || strstr(source, "bitCount")) fold();
  if (strstr(source, "switch")) lower();
  return 0;
}
