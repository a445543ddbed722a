/* A GLSL "compiler" that reports coverage as AFL++'s runtime does. Usage: instrumented INPUT [PASS...]
   It has an edge for each pass, and for each built-in function that is named below. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

static const char *const calls[] = {
    "abs(", "min(", "max(", "clamp(", "floor(", "bitCount(", "findMSB(", "findLSB(", "mix(",
    "sqrt(", "dot(", "sign(", "trunc(", "atomicAdd(", "texelFetch(", "bitfieldReverse(",
};
static char source[1 << 22];
static unsigned char unused[1 << 20];

int main(int count, char **arguments) {
  const char *id = getenv("__AFL_SHM_ID");
  unsigned char *map = id ? shmat(atoi(id), NULL, 0) : unused;
  if (map == (void *)-1) return 1;
  map[0] = 1;
  map[1]++;
  if (!fread(source, 1, sizeof source - 1, fopen(arguments[1], "r"))) return 1;
  for (size_t call = 0; call < sizeof calls / sizeof *calls; call++)
    if (strstr(source, calls[call])) map[1000 + 50000 * call]++;
  for (int pass = 2; pass < count; pass++) {
    map[(unsigned char)arguments[pass][2]]++;
    if (!strcmp(arguments[pass], "--x")) abort();
    if (!strcmp(arguments[pass], "--h")) pause();
  }
  return 0;
}
