#include "kernels/bench/backend.h"

#include <dlfcn.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <fstream>
#include <set>

namespace kw::bench {
namespace {

// The value of the first `key : value` line.
std::string Lookup(const char* path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const size_t value = line.find_first_not_of(" \t:", key.size());
    if (line.rfind(key, 0) == 0 && value != std::string::npos) return line.substr(value);
  }
  return "unknown";
}

}  // namespace

std::unique_ptr<Array> Backend::Allocate(int64_t bytes) const {
  return std::make_unique<Array>(bytes);
}

double Backend::Time(const std::function<void()>& work) const {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

Fields Backend::Machine() const { return HostMachine(); }

std::vector<std::string> Backend::Kernels(kw_operation operation,
                                          const std::vector<std::string>& parts) const {
  std::vector<std::string> names, matching;
  while (const char* kernel = api.kernel_name(operation, names.size())) names.push_back(kernel);
  for (const size_t index : Matching(names, parts)) matching.push_back(names[index]);
  return matching;
}

bool Backend::Accept(kw_status status, Result& result) const {
  if (status == KW_UNAVAILABLE) throw Error(status, api.last_error());
  if (status == KW_OK) return true;
  std::string reason = api.last_error();
  if (reason.rfind(result.kernel + ": ", 0) == 0) reason.erase(0, result.kernel.size() + 2);
  result.Reject(status == KW_UNSUPPORTED ? Status::kUnsupported : Status::kFailed, reason);
  return false;
}

std::unique_ptr<Backend> OpenBackend(const std::string& name) {
  if (ParseChoice("backend", name, {"cpu", "cuda"}) == 1) return OpenCudaBackend();
  return std::make_unique<Backend>(name, Api{kw_last_error, kw_kernel_name, kw_gemm, kw_gemm_choose,
                                             kw_attention, kw_attention_choose});
}

Fields HostMachine() {
  utsname system = {};
  uname(&system);
  return Fields()
      .Text("cpu", Lookup("/proc/cpuinfo", "model name"))
      .Text("architecture", system.machine)
      .Number("cores", sysconf(_SC_NPROCESSORS_ONLN))
      .Number("l2_cache_kib", sysconf(_SC_LEVEL2_CACHE_SIZE) >> 10)
      .Number("memory_mib", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20)
      .Text("system", Join(system.sysname, " ", system.release))
      .Text("compiler", __VERSION__);
}

std::vector<size_t> Matching(const std::vector<std::string>& names,
                             const std::vector<std::string>& parts) {
  std::set<size_t> found;
  for (const std::string& part : parts) {
    bool matched = false;
    for (size_t index = 0; index < names.size(); ++index) {
      if (names[index].find(part) == std::string::npos) continue;
      found.insert(index);
      matched = true;
    }
    if (matched) continue;
    std::string listed;
    for (size_t index = 0; index < names.size() && index < 50; ++index) {
      listed += "\n  " + names[index];
    }
    throw std::runtime_error(Join("no kernel's name holds '", part, "'; this --backend has ",
                                  names.size(), ":", listed));
  }
  return {found.begin(), found.end()};
}

SiblingLibrary::SiblingLibrary(const std::string& file) {
  std::string path(PATH_MAX, '\0');
  path.resize(std::max<ssize_t>(readlink("/proc/self/exe", path.data(), path.size()), 0));
  path = path.substr(0, path.rfind('/') + 1) + file;
  handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle_) throw Error(KW_UNAVAILABLE, Join("cannot load ", dlerror()));
}

void* SiblingLibrary::Find(const char* symbol) const {
  if (void* address = dlsym(handle_, symbol)) return address;
  throw Error(KW_UNAVAILABLE, dlerror());
}

}  // namespace kw::bench
