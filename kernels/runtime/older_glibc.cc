// libstdc++.a calls arc4random, which would make a binary need glibc 2.36. Ubuntu 22.04 has 2.35.
#include <sys/random.h>

#include <cstdint>

extern "C" uint32_t arc4random() {
  uint32_t value;
  if (getentropy(&value, sizeof value) != 0) __builtin_trap();
  return value;
}
