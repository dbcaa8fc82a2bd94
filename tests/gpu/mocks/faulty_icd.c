// A mock of a faulty GPU driver, for any Vulkan program: an ICD that forwards to lavapipe, calls itself a discrete GPU
// and misbehaves on request. The `faulty` fixture of tests/conftest.py sets it up. By hand:
//
//   VK_ICD_FILENAMES=build/release/tests/gpu/mocks/faulty_icd.json FAULTY_ICD_REAL=/path/libvulkan_lvp.so PROGRAM
//
// For Windows it is faulty_vulkan.dll, which SUREFOOT_VULKAN_LOADER names. That forwards to the system's loader, so
// that under Wine a fault happens in Windows code, as a driver's would.
//
// FAULTY_ICD_MODE
//   none            correct, but far slower than the CPU (the default)
//   crash-init      SIGSEGV in vkCreateInstance
//   fail-init       vkCreateInstance returns an error
//   hang-init       vkCreateInstance never returns
//   crash-pipeline  SIGSEGV in vkCreateComputePipelines
//   no-device       the driver starts and lists no device
//   oom:MIB         vkAllocateMemory fails once live device-local allocations would pass MIB
//   lost:N          VK_ERROR_DEVICE_LOST from the Nth submission on, waits too; lasts for the rest of the process, even
//                   on a new VkDevice
//   crash:N         SIGSEGV in the Nth submission
//   hang:N          the Nth submission never returns
//   wrong[:K]       every Kth dispatch (default 5) runs only half of its grid
// FAULTY_ICD_PROFILE   `integrated`, `discrete` or `minimal`: see profile.h. `plain` has lavapipe's memory and limits
// FAULTY_ICD_HEAP_MIB  the advertised size of the device's heap; without it, `oom` comes unannounced
// FAULTY_ICD_BINDINGS  the most storage buffers that a shader may use, in place of the profile's limit
// FAULTY_ICD_TRACE     a file to append calls to: see trace.h
// FAULTY_ICD_LOG=1     say on stderr when the fault first fires
//
// A bad setting exits with status 97, so that a typo cannot pass as a healthy run.

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include "profile.h"
#include "trace.h"

#ifdef _WIN32
#include <windows.h>
#define EXPORT __declspec(dllexport)
#else
#include <dlfcn.h>
#define EXPORT __attribute__((visibility("default")))
#endif

static enum { NONE, CRASH_INIT, HANG_INIT, CRASH_PIPELINE, NO_DEVICE, FAIL_INIT, OOM, LOST, CRASH, HANG, WRONG } mode;
static enum { PLAIN, INTEGRATED, DISCRETE, MINIMAL } profile;
static unsigned long long mode_arg, heap_bytes, bindings;
static PFN_vkGetInstanceProcAddr real_instance_proc;
static atomic_ullong submits, dispatches;
static atomic_bool lost;

// One real pointer for each entry point is enough: lavapipe's do not differ between instances or devices.
// clang-format off
#define HOOKS(X) \
  X(CreateInstance) X(GetDeviceProcAddr) X(EnumeratePhysicalDevices) X(EnumeratePhysicalDeviceGroups) \
  X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) \
  X(GetPhysicalDeviceFeatures) X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceQueueFamilyProperties) \
  X(GetPhysicalDeviceQueueFamilyProperties2) X(GetPhysicalDeviceMemoryProperties) \
  X(GetPhysicalDeviceMemoryProperties2) X(GetBufferMemoryRequirements) X(GetBufferMemoryRequirements2) \
  X(CreateComputePipelines) X(CreateBuffer) X(AllocateDescriptorSets) X(AllocateCommandBuffers) \
  X(BeginCommandBuffer) X(AllocateMemory) X(FreeMemory) X(QueueSubmit) X(QueueSubmit2) X(QueueWaitIdle) \
  X(DeviceWaitIdle) X(WaitForFences) X(GetFenceStatus) X(WaitSemaphores) X(GetSemaphoreCounterValue) \
  X(GetEventStatus) X(GetQueryPoolResults) X(CmdDispatch) X(CmdDispatchBase) X(CmdDispatchIndirect)
// clang-format on
#define X(f) static _Atomic(PFN_vk##f) real_##f;
HOOKS(X)
#undef X

static void bad_setting(const char* name, const char* why) {
  fprintf(stderr, "faulty_icd: bad %s: %s\n", name, why);
  _exit(97);
}

static unsigned long long number(const char* name, const char* text, unsigned long long min) {
  char* end;
  unsigned long long n = strtoull(text, &end, 10);
  if (*text < '0' || *text > '9' || *end || n < min || n >> 40) bad_setting(name, text);
  return n;
}

static bool equal(const char* text, const char* word) { return strcmp(text, word) == 0; }

static void read_mode(const char* text) {
  static const char* const kNames[] = {"none", "crash-init", "hang-init", "crash-pipeline", "no-device", "fail-init",
                                       "oom",  "lost",       "crash",     "hang",           "wrong"};
  const size_t length = strcspn(text, ":");
  while (strlen(kNames[mode]) != length || strncmp(text, kNames[mode], length) != 0) {
    if (mode++ == WRONG) bad_setting("FAULTY_ICD_MODE", text);
  }
  if (text[length] == ':' && mode >= OOM) {
    mode_arg = number("FAULTY_ICD_MODE", text + length + 1, mode == OOM ? 0 : 1);
  } else if (text[length] == ':' || (mode >= OOM && mode != WRONG)) {
    bad_setting("FAULTY_ICD_MODE", text);
  } else {
    mode_arg = 5;
  }
  if (mode == OOM) mode_arg <<= 20;
}

static void open_real(void);

static void configure(void) {
  const char* mode_name = getenv("FAULTY_ICD_MODE");
  if (mode_name) read_mode(mode_name);

  const char* profile_name = getenv("FAULTY_ICD_PROFILE");
  static const char* const kProfiles[] = {"plain", "integrated", "discrete", "minimal"};
  while (profile_name && !equal(profile_name, kProfiles[profile])) {
    if (profile++ == MINIMAL) bad_setting("FAULTY_ICD_PROFILE", profile_name);
  }

  const char* most_bindings = getenv("FAULTY_ICD_BINDINGS");
  if (most_bindings) bindings = number("FAULTY_ICD_BINDINGS", most_bindings, 1);

  const char* trace = getenv("FAULTY_ICD_TRACE");
  if (trace && !trace_open(trace)) bad_setting("FAULTY_ICD_TRACE", trace);

  const char* heap = getenv("FAULTY_ICD_HEAP_MIB");
  if (heap) heap_bytes = number("FAULTY_ICD_HEAP_MIB", heap, 1) << 20;
  open_real();
}

static void init(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, configure);
}

static void fired(const char* what) {
  static atomic_bool said;
  if (atomic_exchange(&said, true)) return;
  trace_call("fired", 1);
  if (getenv("FAULTY_ICD_LOG")) fprintf(stderr, "faulty_icd: fired: %s\n", what);
}

// A real bad write, not raise(), and one that no sanitizer steps in front of.
__attribute__((no_sanitize("undefined"))) static void crash(const char* where) {
  static volatile int* volatile nowhere;
  fired(where);
  signal(SIGSEGV, SIG_DFL);
  *nowhere = 1;
}

// ---- Identity ----

static void disguise(VkPhysicalDeviceProperties* p) {
  p->deviceType = profile == INTEGRATED ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  snprintf(p->deviceName, sizeof p->deviceName, "Faulty Mock GPU");
  if (profile == MINIMAL) minimal_properties(p);
  if (bindings) p->limits.maxPerStageDescriptorStorageBuffers = bindings;
}
static void my_GetPhysicalDeviceProperties(VkPhysicalDevice d, VkPhysicalDeviceProperties* p) {
  real_GetPhysicalDeviceProperties(d, p);
  disguise(p);
}
static void my_GetPhysicalDeviceProperties2(VkPhysicalDevice d, VkPhysicalDeviceProperties2* p) {
  if (profile == MINIMAL) {
    minimal_properties2(real_GetPhysicalDeviceProperties2, d, p);
  } else {
    real_GetPhysicalDeviceProperties2(d, p);
  }
  disguise(&p->properties);
}
static void my_GetPhysicalDeviceFeatures(VkPhysicalDevice d, VkPhysicalDeviceFeatures* f) {
  real_GetPhysicalDeviceFeatures(d, f);
  if (profile == MINIMAL) minimal_features(f);
}
static void my_GetPhysicalDeviceFeatures2(VkPhysicalDevice d, VkPhysicalDeviceFeatures2* f) {
  if (profile == MINIMAL) {
    minimal_features2(f);
  } else {
    real_GetPhysicalDeviceFeatures2(d, f);
  }
}
static VkResult my_EnumerateDeviceExtensionProperties(VkPhysicalDevice d, const char* layer, uint32_t* count,
                                                      VkExtensionProperties* out) {
  if (profile != MINIMAL) return real_EnumerateDeviceExtensionProperties(d, layer, count, out);
  *count = 0;
  return VK_SUCCESS;
}
static void my_GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice d, uint32_t* count,
                                                      VkQueueFamilyProperties* out) {
  real_GetPhysicalDeviceQueueFamilyProperties(d, count, out);
  for (uint32_t i = 0; profile == MINIMAL && out && i < *count; ++i) out[i].timestampValidBits = 0;
}
static void my_GetPhysicalDeviceQueueFamilyProperties2(VkPhysicalDevice d, uint32_t* count,
                                                       VkQueueFamilyProperties2* out) {
  real_GetPhysicalDeviceQueueFamilyProperties2(d, count, out);
  for (uint32_t i = 0; profile == MINIMAL && out && i < *count; ++i)
    out[i].queueFamilyProperties.timestampValidBits = 0;
}
static VkResult my_EnumeratePhysicalDevices(VkInstance instance, uint32_t* count, VkPhysicalDevice* out) {
  if (mode != NO_DEVICE) return real_EnumeratePhysicalDevices(instance, count, out);
  fired("vkEnumeratePhysicalDevices");
  *count = 0;
  return VK_SUCCESS;
}
static VkResult my_EnumeratePhysicalDeviceGroups(VkInstance instance, uint32_t* count,
                                                 VkPhysicalDeviceGroupProperties* out) {
  if (mode != NO_DEVICE) return real_EnumeratePhysicalDeviceGroups(instance, count, out);
  *count = 0;
  return VK_SUCCESS;
}

// ---- Crash and hang ----

static VkResult my_CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* a, VkInstance* out) {
  if (mode == CRASH_INIT) crash("vkCreateInstance");
  if (mode == HANG_INIT || mode == FAIL_INIT) fired("vkCreateInstance");
  if (mode == FAIL_INIT) return VK_ERROR_INITIALIZATION_FAILED;
  while (mode == HANG_INIT) sleep(1000);
  return real_CreateInstance(info, a, out);
}
static VkResult my_CreateComputePipelines(VkDevice d, VkPipelineCache cache, uint32_t n,
                                          const VkComputePipelineCreateInfo* info, const VkAllocationCallbacks* a,
                                          VkPipeline* out) {
  if (mode == CRASH_PIPELINE) crash("vkCreateComputePipelines");
  trace_call("pipelines", n);
  return real_CreateComputePipelines(d, cache, n, info, a, out);
}

// ---- Memory ----

static struct block {
  VkDeviceMemory memory;
  VkDeviceSize size;
  struct block* next;
}* blocks;
static atomic_ullong live_bytes;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

static VkResult my_AllocateMemory(VkDevice d, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* a,
                                  VkDeviceMemory* out) {
  const bool on_host = profile >= DISCRETE && info->memoryTypeIndex != DISCRETE_DEVICE_TYPE;
  VkMemoryAllocateInfo real_info = *info;
  real_info.memoryTypeIndex = 0;  // lavapipe has one type.
  trace_call(on_host ? "host_memory" : "device_memory", info->allocationSize);
  if (on_host) return real_AllocateMemory(d, &real_info, a, out);

  struct block* b = malloc(sizeof *b);
  if (!b) return VK_ERROR_OUT_OF_HOST_MEMORY;
  VkResult r = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  pthread_mutex_lock(&blocks_lock);
  if (mode == OOM && info->allocationSize > mode_arg - live_bytes) {
    fired("vkAllocateMemory");
  } else {
    r = real_AllocateMemory(d, &real_info, a, out);
  }
  if (r == VK_SUCCESS) {
    *b = (struct block){*out, info->allocationSize, blocks};
    blocks = b;
    live_bytes += b->size;
  } else {
    free(b);
  }
  pthread_mutex_unlock(&blocks_lock);
  return r;
}
static void my_FreeMemory(VkDevice d, VkDeviceMemory memory, const VkAllocationCallbacks* a) {
  pthread_mutex_lock(&blocks_lock);
  struct block** link = &blocks;
  while (*link && (*link)->memory != memory) link = &(*link)->next;
  if (*link) {
    struct block* b = *link;
    *link = b->next;
    live_bytes -= b->size;
    free(b);
  }
  pthread_mutex_unlock(&blocks_lock);
  real_FreeMemory(d, memory, a);
}
static void my_GetBufferMemoryRequirements(VkDevice d, VkBuffer buffer, VkMemoryRequirements* r) {
  real_GetBufferMemoryRequirements(d, buffer, r);
  if (profile >= DISCRETE) discrete_requirements(r);
}
static void my_GetBufferMemoryRequirements2(VkDevice d, const VkBufferMemoryRequirementsInfo2* info,
                                            VkMemoryRequirements2* r) {
  real_GetBufferMemoryRequirements2(d, info, r);
  if (profile >= DISCRETE) discrete_requirements(&r->memoryRequirements);
}
static void disguise_memory(VkPhysicalDeviceMemoryProperties* p) {
  if (profile >= DISCRETE) discrete_memory(p);
  if (heap_bytes) p->memoryHeaps[0].size = heap_bytes;
}
static void my_GetPhysicalDeviceMemoryProperties(VkPhysicalDevice d, VkPhysicalDeviceMemoryProperties* p) {
  real_GetPhysicalDeviceMemoryProperties(d, p);
  disguise_memory(p);
}
static void my_GetPhysicalDeviceMemoryProperties2(VkPhysicalDevice d, VkPhysicalDeviceMemoryProperties2* p) {
  real_GetPhysicalDeviceMemoryProperties2(d, p);
  disguise_memory(&p->memoryProperties);
  for (VkBaseOutStructure* s = p->pNext; s; s = s->pNext) {
    if (s->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT) continue;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT* budget = (VkPhysicalDeviceMemoryBudgetPropertiesEXT*)s;
    for (uint32_t heap = 0; heap < p->memoryProperties.memoryHeapCount; ++heap) {
      budget->heapBudget[heap] = p->memoryProperties.memoryHeaps[heap].size;
      budget->heapUsage[heap] = heap == 0 ? live_bytes : 0;
    }
  }
}

// ---- Calls that are only traced ----

static VkResult my_CreateBuffer(VkDevice d, const VkBufferCreateInfo* info, const VkAllocationCallbacks* a,
                                VkBuffer* out) {
  trace_call("buffer", info->size);
  return real_CreateBuffer(d, info, a, out);
}
static VkResult my_AllocateDescriptorSets(VkDevice d, const VkDescriptorSetAllocateInfo* info, VkDescriptorSet* out) {
  trace_call("descriptor_sets", info->descriptorSetCount);
  return real_AllocateDescriptorSets(d, info, out);
}
static VkResult my_AllocateCommandBuffers(VkDevice d, const VkCommandBufferAllocateInfo* info, VkCommandBuffer* out) {
  trace_call("command_buffers", info->commandBufferCount);
  return real_AllocateCommandBuffers(d, info, out);
}
static VkResult my_BeginCommandBuffer(VkCommandBuffer c, const VkCommandBufferBeginInfo* info) {
  trace_recording(c);
  return real_BeginCommandBuffer(c, info);
}

// ---- Device loss ----

static bool submit_is_lost(VkQueue q) {
  if ((mode != LOST && mode != CRASH && mode != HANG) || ++submits < mode_arg) return false;
  if (mode == CRASH) crash("vkQueueSubmit");
  if (mode == HANG) fired("vkQueueSubmit");
  while (mode == HANG) sleep(1000);
  // Let accepted work end, or lavapipe would touch memory the program now frees.
  real_QueueWaitIdle(q);
  lost = true;
  fired("vkQueueSubmit");
  return true;
}
static VkResult my_QueueSubmit(VkQueue q, uint32_t n, const VkSubmitInfo* s, VkFence f) {
  uint64_t count = 0;
  for (uint32_t i = 0; i < n; ++i) {
    for (uint32_t j = 0; j < s[i].commandBufferCount; ++j) count += traced_dispatches(s[i].pCommandBuffers[j]);
  }
  trace_call("submit", count);
  return submit_is_lost(q) ? VK_ERROR_DEVICE_LOST : real_QueueSubmit(q, n, s, f);
}
static VkResult my_QueueSubmit2(VkQueue q, uint32_t n, const VkSubmitInfo2* s, VkFence f) {
  uint64_t count = 0;
  for (uint32_t i = 0; i < n; ++i) {
    for (uint32_t j = 0; j < s[i].commandBufferInfoCount; ++j) {
      count += traced_dispatches(s[i].pCommandBufferInfos[j].commandBuffer);
    }
  }
  trace_call("submit", count);
  return submit_is_lost(q) ? VK_ERROR_DEVICE_LOST : real_QueueSubmit2(q, n, s, f);
}
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments bring their own.
#define WAIT(f, params, args) \
  static VkResult my_##f params { return lost ? VK_ERROR_DEVICE_LOST : real_##f args; }
// NOLINTEND(bugprone-macro-parentheses)
WAIT(QueueWaitIdle, (VkQueue q), (q))
WAIT(DeviceWaitIdle, (VkDevice d), (d))
WAIT(WaitForFences, (VkDevice d, uint32_t n, const VkFence* f, VkBool32 all, uint64_t t), (d, n, f, all, t))
WAIT(GetFenceStatus, (VkDevice d, VkFence f), (d, f))
WAIT(WaitSemaphores, (VkDevice d, const VkSemaphoreWaitInfo* w, uint64_t t), (d, w, t))
WAIT(GetSemaphoreCounterValue, (VkDevice d, VkSemaphore s, uint64_t* v), (d, s, v))
WAIT(GetEventStatus, (VkDevice d, VkEvent e), (d, e))
WAIT(GetQueryPoolResults,
     (VkDevice d, VkQueryPool p, uint32_t i, uint32_t n, size_t size, void* out, VkDeviceSize step,
      VkQueryResultFlags flags),
     (d, p, i, n, size, out, step, flags))

// ---- Wrong results (counted as recorded; half of a grid 1 wide is nothing) ----

static bool spoil(VkCommandBuffer c) {
  trace_dispatch(c);
  if (mode != WRONG || ++dispatches % mode_arg) return false;
  fired("vkCmdDispatch");
  return true;
}
static void my_CmdDispatch(VkCommandBuffer c, uint32_t x, uint32_t y, uint32_t z) {
  real_CmdDispatch(c, spoil(c) ? x / 2 : x, y, z);
}
static void my_CmdDispatchBase(VkCommandBuffer c, uint32_t x0, uint32_t y0, uint32_t z0, uint32_t x, uint32_t y,
                               uint32_t z) {
  real_CmdDispatchBase(c, x0, y0, z0, spoil(c) ? x / 2 : x, y, z);
}
static void my_CmdDispatchIndirect(VkCommandBuffer c, VkBuffer b, VkDeviceSize offset) {
  if (!spoil(c)) real_CmdDispatchIndirect(c, b, offset);
}

// ---- Loader interface ----

// The KHR alias counts too.
static bool is_named(const char* name, const char* core) {
  size_t n = strlen(core);
  return strncmp(name, core, n) == 0 && (!name[n] || equal(name + n, "KHR"));
}
static PFN_vkVoidFunction my_GetDeviceProcAddr(VkDevice d, const char* name);

static PFN_vkVoidFunction wrap(const char* name, PFN_vkVoidFunction real) {
  if (!real) return NULL;
#define X(f)                           \
  if (is_named(name, "vk" #f)) {       \
    real_##f = (PFN_vk##f)real;        \
    return (PFN_vkVoidFunction)my_##f; \
  }
  HOOKS(X)
#undef X
  return real;
}
static PFN_vkVoidFunction my_GetDeviceProcAddr(VkDevice d, const char* name) {
  if (!real_QueueWaitIdle) real_QueueWaitIdle = (PFN_vkQueueWaitIdle)real_GetDeviceProcAddr(d, "vkQueueWaitIdle");
  return wrap(name, real_GetDeviceProcAddr(d, name));
}

#ifdef _WIN32
static void open_real(void) {
  HMODULE loader = LoadLibraryExW(L"vulkan-1.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
  if (!loader) bad_setting("system", "it has no vulkan-1.dll");
  real_instance_proc = (PFN_vkGetInstanceProcAddr)(PFN_vkVoidFunction)GetProcAddress(loader, "vkGetInstanceProcAddr");
}
EXPORT PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  init();
  return wrap(name, real_instance_proc(instance, name));
}
#else
static VkResult (*real_negotiate)(uint32_t*);
static PFN_vkGetInstanceProcAddr real_physical_proc;

static void open_real(void) {
  const char* path = getenv("FAULTY_ICD_REAL");
  void* lib = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  if (!lib) bad_setting("FAULTY_ICD_REAL", path ? dlerror() : "not set");
  real_negotiate = (VkResult(*)(uint32_t*))dlsym(lib, "vk_icdNegotiateLoaderICDInterfaceVersion");
  real_instance_proc = (PFN_vkGetInstanceProcAddr)dlsym(lib, "vk_icdGetInstanceProcAddr");
  real_physical_proc = (PFN_vkGetInstanceProcAddr)dlsym(lib, "vk_icdGetPhysicalDeviceProcAddr");
  if (!real_negotiate || !real_instance_proc) bad_setting("FAULTY_ICD_REAL", "not a Vulkan ICD");
}
EXPORT VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* version) {
  init();
  if (*version > 6) *version = 6;  // 7 would let the loader fetch the real vk_icd* functions.
  return real_negotiate(version);
}
EXPORT PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char* name) {
  init();
  if (strncmp(name, "vk_icd", 6) == 0) return NULL;  // Make the loader use our exports.
  return wrap(name, real_instance_proc(instance, name));
}
EXPORT PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char* name) {
  init();
  return real_physical_proc ? wrap(name, real_physical_proc(instance, name)) : NULL;
}
#endif
