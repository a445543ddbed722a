/* Writes the stack of a crashing process to the file that SHADERSMITH_STACK names, and then lets the
 * crash go on. Each line is an address within a module and that module's path. A blank line ends the
 * stack. The handler allocates nothing, since the heap may be what is broken. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The first two frames are the handler's own and the kernel's trampoline. */
enum { OWN_FRAMES = 2, MOST_FRAMES = 64 };

static const char *destination;
static char program[1024], spare_stack[1 << 16];

static void write_stack(int number, siginfo_t *cause, void *context) {
  void *frames[OWN_FRAMES + MOST_FRAMES];
  /* A signal from kill() says nothing of where its receiver was: a wrapper passes one on that way. */
  int count = cause->si_code == SI_USER ? 0 : backtrace(frames, OWN_FRAMES + MOST_FRAMES);
  int file = open(destination, O_WRONLY | O_APPEND);
  (void)context;
  for (int i = OWN_FRAMES; i < count; i++) {
    /* A return address may lie past the end of the function that made the call. */
    char *address = (char *)frames[i] - (i > OWN_FRAMES), line[sizeof program + 32];
    struct link_map *module;
    Dl_info unused;
    int length = dladdr1(address, &unused, (void **)&module, RTLD_DL_LINKMAP)
                     ? snprintf(line, sizeof line, "%lx %.1023s\n", (unsigned long)address - module->l_addr,
                                *module->l_name ? module->l_name : program)
                     : snprintf(line, sizeof line, "0 \n");
    if (write(file, line, length) < 0) break;
  }
  if (count > 0 && write(file, "\n", 1) < 0) close(file);
  raise(number);
}

__attribute__((constructor)) static void install(void) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
  struct sigaction action = {.sa_sigaction = write_stack, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  void *frame;
  destination = getenv("SHADERSMITH_STACK");
  if (!destination || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  /* The first call loads the unwinder, which a signal handler must not do. */
  backtrace(&frame, 1);
  sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
  for (unsigned i = 0; i < sizeof signals / sizeof *signals; i++) {
    struct sigaction old;
    /* A sanitizer has its own handlers, and prints its own stack. */
    if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL) sigaction(signals[i], &action, NULL);
  }
}
