// Linked into a workload, this tells libwarptally's memory from that of the NVIDIA libraries that it loads.
// It stands in for malloc, keeps the peak of the blocks that libwarptally's code asked for, and prints that
// at exit with the library's own resident pages. The library has its C++ runtime inside, so `new` counts too.
#include <link.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <mutex>
#include <string>
#include <unordered_map>

extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);
}

namespace {

constexpr char kLibrary[] = "libwarptally.so";

std::atomic<uintptr_t> code_begin = 0;
std::atomic<uintptr_t> code_end = 0;

std::mutex mutex;
std::unordered_map<void*, size_t>* blocks = nullptr;  // never destroyed: frees go on to the very end
size_t live_bytes = 0;
size_t peak_bytes = 0;
thread_local bool keeping_books = false;

int find_code(dl_phdr_info* object, size_t, void*) {
  if (std::strstr(object->dlpi_name, kLibrary) == nullptr) return 0;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const auto& segment = object->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    code_begin = object->dlpi_addr + segment.p_vaddr;
    code_end = code_begin + segment.p_memsz;
  }
  return 1;
}

template <typename Change>
void keep_books(const Change& change) {
  if (keeping_books) return;
  keeping_books = true;
  const std::lock_guard lock(mutex);
  if (blocks == nullptr) blocks = new std::unordered_map<void*, size_t>;
  change();
  keeping_books = false;
}

void* given_to(void* caller, void* block) {
  if (code_end == 0 && !keeping_books) dl_iterate_phdr(find_code, nullptr);
  const auto address = reinterpret_cast<uintptr_t>(caller);
  if (block == nullptr || address >= code_end || address < code_begin) return block;
  keep_books([block] {
    live_bytes += (*blocks)[block] = malloc_usable_size(block) + sizeof(size_t);
    peak_bytes = std::max(peak_bytes, live_bytes);
  });
  return block;
}

void given_back(void* block) {
  if (code_end == 0) return;
  keep_books([block] {
    if (const auto entry = blocks->extract(block)) live_bytes -= entry.mapped();
  });
}

// The library's mappings, and the nameless one after them that holds its zeroed data.
long resident_kilobytes() {
  std::ifstream mappings("/proc/self/smaps");
  long total = 0;
  bool named = false;
  bool counted = false;
  for (std::string line; std::getline(mappings, line);) {
    if (line.find('-') < line.find(' ')) {
      const bool follows = named && line.find('/') == std::string::npos;
      named = line.find(kLibrary) != std::string::npos;
      counted = named || follows;
    } else if (counted && line.rfind("Rss:", 0) == 0) {
      total += std::stol(line.substr(4));
    }
  }
  return total;
}

__attribute__((destructor)) void print_census() {
  std::printf("{\"library_heap_kb\":%zu,\"library_pages_kb\":%ld}\n", peak_bytes / 1024,
              resident_kilobytes());
}

}  // namespace

#define CALLER __builtin_return_address(0)

extern "C" {

void* malloc(size_t size) noexcept { return given_to(CALLER, __libc_malloc(size)); }

void* calloc(size_t count, size_t size) noexcept { return given_to(CALLER, __libc_calloc(count, size)); }

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return given_to(CALLER, __libc_memalign(alignment, size));
}

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  *block = given_to(CALLER, __libc_memalign(alignment, size));
  return *block == nullptr ? ENOMEM : 0;
}

void* realloc(void* block, size_t size) noexcept {
  given_back(block);
  return given_to(CALLER, __libc_realloc(block, size));
}

void free(void* block) noexcept {
  given_back(block);
  __libc_free(block);
}

}  // extern "C"
