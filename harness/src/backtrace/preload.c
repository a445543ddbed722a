/* Writes the stack of a crashing process to the file that SHADERSMITH_STACK names, and then lets the
 * crash go on. Each line is an address within a module and that module's path. A blank line ends the
 * stack. The handler allocates nothing, since the heap may be what is broken. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

/* The first two frames are the handler's own and the kernel's trampoline. */
enum { OWN_FRAMES = 2, MOST_FRAMES = 64 };

static const char *destination;
static char program[1024], spare_stack[1 << 16];

struct walk {
  int file, frames;
};

/* Each frame is written as it is found, since the unwinder itself crashes on a stack that is corrupt. */
static _Unwind_Reason_Code write_frame(struct _Unwind_Context *frame, void *state) {
  struct walk *walk = state;
  int is_exact = 0, length;
  char *address = (char *)_Unwind_GetIPInfo(frame, &is_exact), line[sizeof program + 32];
  struct link_map *module;
  Dl_info unused;
  if (walk->frames++ < OWN_FRAMES) return _URC_NO_REASON;
  if (!address && !is_exact) return _URC_END_OF_STACK;
  /* A return address may lie past the end of the function that made the call. */
  address -= !is_exact;
  if (dladdr1(address, &unused, (void **)&module, RTLD_DL_LINKMAP))
    length = snprintf(line, sizeof line, "%lx %.1023s\n", (unsigned long)address - module->l_addr,
                      *module->l_name ? module->l_name : program);
  else
    length = snprintf(line, sizeof line, "0 \n");
  if (write(walk->file, line, length) < 0 || walk->frames == OWN_FRAMES + MOST_FRAMES) return _URC_END_OF_STACK;
  return _URC_NO_REASON;
}

static void write_stack(int number, siginfo_t *cause, void *context) {
#ifdef __x86_64__
  /* After a call through a wild pointer there is no code to unwind, so the walk starts at the caller. */
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (number == SIGSEGV && cause->si_code > 0 && (greg_t)cause->si_addr == registers[REG_RIP]) {
    registers[REG_RIP] = *(greg_t *)registers[REG_RSP];
    registers[REG_RSP] += sizeof(greg_t);
  }
#else
  (void)context;
#endif
  /* A signal from kill() says nothing of where its receiver was: a wrapper passes one on that way. */
  if (cause->si_code != SI_USER) {
    struct walk walk = {.file = open(destination, O_WRONLY | O_APPEND)};
    _Unwind_Backtrace(write_frame, &walk);
    if (write(walk.file, "\n", 1) < 0) close(walk.file);
  }
  raise(number);
}

__attribute__((constructor)) static void install(void) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
  struct sigaction action = {.sa_sigaction = write_stack, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  destination = getenv("SHADERSMITH_STACK");
  if (!destination || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
  for (unsigned i = 0; i < sizeof signals / sizeof *signals; i++) {
    struct sigaction old;
    /* A sanitizer has its own handlers, and prints its own stack. */
    if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL) sigaction(signals[i], &action, NULL);
  }
}
