// Before GCC 13, the sanitizers' runtimes crash at random on kernels that randomise 32 bits of an
// address. This starts the test again without randomisation, before they initialise.
#include <sys/personality.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

void Restart(int, char** arguments, char** environment) {
  const long current = syscall(SYS_personality, 0xFFFFFFFF);
  if (current == -1 || (current & ADDR_NO_RANDOMIZE)) return;
  if (syscall(SYS_personality, current | ADDR_NO_RANDOMIZE) == -1) return;
  syscall(SYS_execve, "/proc/self/exe", arguments, environment);
}

}  // namespace

__attribute__((section(".preinit_array"), used)) void (*kw_restart)(int, char**, char**) = Restart;
