// Stands in for d3d12.dll under Wine. It forwards to Wine's, holds a program to those of Microsoft's rules that Wine
// does not, and poses as other GPUs. The `direct3d` fixture of tests/windows/test_windows_direct3d.py sets it up.
//
// STRICT_D3D12_REAL        Wine's d3d12.dll, in another folder
// STRICT_D3D12_LOG         a file to append to: "submit DISPATCHES" for each submission, and "broken: RULE"
// STRICT_D3D12_ADAPTER     `discrete`, `warp`, or `basic` for WARP as the display's adapter
// STRICT_D3D12_BUDGET_MIB  the video-memory budget, against which all buffers count but those to upload and read back
// STRICT_D3D12_HANGS_AT    the submission, from 1, at which the watchdog removes the device
//
// It hooks methods in Wine's own tables, and knows two things of the program: u7 is the one binding that a dispatch
// writes, and the root constants that follow the parameters are the sizes of the bindings.

#define CINTERFACE
#include <d3d12.h>
#include <dxgi1_6.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace {

std::string setting(const std::string& name) {
  const char* text = std::getenv(("STRICT_D3D12_" + name).c_str());
  return text != nullptr ? text : "";
}

uint64_t number(const std::string& name) { return std::stoull("0" + setting(name)); }

void note(const std::string& line) { std::ofstream(setting("LOG"), std::ios::app) << line + "\n"; }

void require(bool holds, const std::string& rule) {
  if (!holds) note("broken: " + rule);
}

struct Resource {
  D3D12_HEAP_TYPE heap;
  D3D12_RESOURCE_DESC description;
  D3D12_RESOURCE_STATES first_state;
  uint64_t address;
  bool is_alive = true;

  [[nodiscard]] bool is_fixed() const { return heap == D3D12_HEAP_TYPE_UPLOAD || heap == D3D12_HEAP_TYPE_READBACK; }
};
using Shared = std::shared_ptr<Resource>;

struct Access {
  Shared resource;
  uint64_t start;
  uint64_t end;
  bool writes;
};

struct List {
  ID3D12CommandAllocator* allocator = nullptr;
  D3D12_COMMAND_LIST_TYPE type = {};
  std::map<Shared, D3D12_RESOURCE_STATES> states;
  std::vector<Access> unordered;  // Those that no barrier has followed.
  uint64_t header = 0;
  std::vector<uint64_t> bindings;  // Set since the last dispatch.
  std::array<uint32_t, 7> sizes = {};
  uint64_t dispatches = 0;

  // A buffer comes to a list in the common state, and its first use promotes it.
  void use(const Shared& resource, D3D12_RESOURCE_STATES state) {
    const auto current = states.try_emplace(resource, resource->is_fixed() ? resource->first_state : state).first;
    require((current->second & state) == state, "a buffer is in the state for its use");
  }
};

// From its submission until the program has seen the fence that follows.
struct Flight {
  ID3D12GraphicsCommandList* list;
  ID3D12Fence* fence = nullptr;
  uint64_t value = 0;
};

struct State {
  std::recursive_mutex mutex;
  std::map<ID3D12Resource*, Shared> resources;
  std::map<ID3D12GraphicsCommandList*, List> lists;
  std::map<ID3D12CommandQueue*, Flight> flights;
  uint64_t submissions = 0;
  bool is_removed = false;
};
State& all = *new State();

Shared resource_at(uint64_t address) {
  for (const auto& [handle, each] : all.resources) {
    if (address >= each->address && address < each->address + each->description.Width) return each;
  }
  require(false, "an address lies in a buffer");
  return std::make_shared<Resource>();
}

template <auto kHook>
decltype(kHook) real = nullptr;

template <auto kHook>
void hook(const decltype(kHook)& entry) {
  if (entry == kHook) return;
  real<kHook> = entry;
  auto* const writable = const_cast<decltype(kHook)*>(&entry);
  DWORD protection = 0;
  VirtualProtect(static_cast<void*>(writable), sizeof entry, PAGE_EXECUTE_READWRITE, &protection);
  *writable = kHook;
}

// ---- Resources ----

ULONG release(ID3D12Resource* self) {
  const std::scoped_lock lock(all.mutex);
  const ULONG left = real<release>(self);
  if (left > 0) return left;
  const Shared resource = all.resources.extract(self).mapped();
  resource->is_alive = false;
  for (const auto& [queue, flight] : all.flights) {
    require(!all.lists[flight.list].states.contains(resource), "a buffer outlives the work that uses it");
  }
  return 0;
}

HRESULT create_resource(ID3D12Device* self, const D3D12_HEAP_PROPERTIES* heap, D3D12_HEAP_FLAGS flags,
                        const D3D12_RESOURCE_DESC* description, D3D12_RESOURCE_STATES state,
                        const D3D12_CLEAR_VALUE* clear, REFIID kind, void** made) {
  const std::scoped_lock lock(all.mutex);
  if (all.is_removed) return DXGI_ERROR_DEVICE_REMOVED;
  require(heap->Type != D3D12_HEAP_TYPE_CUSTOM || setting("ADAPTER") != "discrete", "a card's buffers are its own");
  const HRESULT result = real<create_resource>(self, heap, flags, description, state, clear, kind, made);
  if (FAILED(result)) return result;
  auto* const handle = static_cast<ID3D12Resource*>(*made);
  hook<release>(handle->lpVtbl->Release);
  const Resource resource = {heap->Type, *description, state, handle->lpVtbl->GetGPUVirtualAddress(handle)};
  require(resource.is_fixed() || state == D3D12_RESOURCE_STATE_COMMON, "a buffer starts in the common state");
  all.resources[handle] = std::make_shared<Resource>(resource);
  return result;
}

// ---- Command lists ----

void barrier(ID3D12GraphicsCommandList* self, UINT count, const D3D12_RESOURCE_BARRIER* barriers) {
  const std::scoped_lock lock(all.mutex);
  List& list = all.lists[self];
  for (const D3D12_RESOURCE_BARRIER& each : std::vector(barriers, barriers + count)) {
    const bool is_transition = each.Type == D3D12_RESOURCE_BARRIER_TYPE_TRANSITION;
    ID3D12Resource* const handle = is_transition ? each.Transition.pResource : each.UAV.pResource;
    const Shared resource = handle != nullptr ? all.resources.at(handle) : nullptr;
    std::erase_if(list.unordered, [&](const Access& access) { return !resource || access.resource == resource; });
    if (!is_transition) continue;
    const D3D12_RESOURCE_STATES before = each.Transition.StateBefore;
    const D3D12_RESOURCE_STATES after = each.Transition.StateAfter;
    require(!resource->is_fixed(), "a buffer to upload or read back keeps its state");
    require(list.states[resource] == before && before != after,
            "a transition leads from the buffer's state to another");
    require(list.type == D3D12_COMMAND_LIST_TYPE_DIRECT ||
                ((before | after) & D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER) == 0,
            "only a direct list knows the state for constants");
    list.states[resource] = after;
  }
  real<barrier>(self, count, barriers);
}

void copy(ID3D12GraphicsCommandList* self, ID3D12Resource* to, UINT64 to_offset, ID3D12Resource* from,
          UINT64 from_offset, UINT64 bytes) {
  const std::scoped_lock lock(all.mutex);
  require(from != to, "a copy is between two buffers");
  require(from_offset + bytes <= all.resources.at(from)->description.Width &&
              to_offset + bytes <= all.resources.at(to)->description.Width,
          "a copy stays inside its buffers");
  all.lists[self].use(all.resources.at(from), D3D12_RESOURCE_STATE_COPY_SOURCE);
  all.lists[self].use(all.resources.at(to), D3D12_RESOURCE_STATE_COPY_DEST);
  real<copy>(self, to, to_offset, from, from_offset, bytes);
}

void set_constants(ID3D12GraphicsCommandList* self, UINT index, UINT count, const void* words, UINT offset) {
  const std::scoped_lock lock(all.mutex);
  std::array<uint32_t, 7>& sizes = all.lists[self].sizes;
  if (index == 1) std::copy_n(static_cast<const uint32_t*>(words), sizes.size(), sizes.begin());
  real<set_constants>(self, index, count, words, offset);
}

void set_header(ID3D12GraphicsCommandList* self, UINT index, D3D12_GPU_VIRTUAL_ADDRESS address) {
  const std::scoped_lock lock(all.mutex);
  require(address % 256 == 0, "constants start at a multiple of 256 bytes");
  all.lists[self].header = address;
  real<set_header>(self, index, address);
}

void set_binding(ID3D12GraphicsCommandList* self, UINT index, D3D12_GPU_VIRTUAL_ADDRESS address) {
  const std::scoped_lock lock(all.mutex);
  require(address % 16 == 0, "a raw view starts at a multiple of 16 bytes");
  all.lists[self].bindings.push_back(address);
  real<set_binding>(self, index, address);
}

void dispatch(ID3D12GraphicsCommandList* self, UINT x, UINT y, UINT z) {
  const std::scoped_lock lock(all.mutex);
  List& list = all.lists[self];
  require(std::max({x, y, z}) <= 65535, "a grid has at most 65,535 groups along an axis");
  require(list.bindings.size() == list.sizes.size(), "every root descriptor is set");
  list.use(resource_at(list.header), D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER);
  const std::vector<Access> earlier = list.unordered;
  for (size_t i = 0; i < list.bindings.size(); ++i) {
    const uint64_t start = list.bindings[i];
    const Access access = {resource_at(start), start, start + list.sizes.at(i), i + 1 == list.bindings.size()};
    const Resource& resource = *access.resource;
    list.use(access.resource, D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
    require((resource.description.Flags & D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS) != 0, "a binding allows a UAV");
    require(list.sizes[i] >= 16 && access.end <= resource.address + resource.description.Width,
            "a binding lies inside its buffer");
    for (const Access& other : earlier) {
      if (other.resource != access.resource) continue;
      require(!other.writes || !access.writes, "a buffer has one writer between barriers");
      require(other.writes == access.writes || other.end <= access.start || access.end <= other.start,
              "a barrier lies between a write and a read");
    }
    list.unordered.push_back(access);
  }
  list.bindings.clear();
  ++list.dispatches;
  real<dispatch>(self, x, y, z);
}

HRESULT reset_list(ID3D12GraphicsCommandList* self, ID3D12CommandAllocator* allocator, ID3D12PipelineState* pipeline) {
  const std::scoped_lock lock(all.mutex);
  all.lists[self] = {allocator, all.lists[self].type};
  return real<reset_list>(self, allocator, pipeline);
}

HRESULT reset_allocator(ID3D12CommandAllocator* self) {
  const std::scoped_lock lock(all.mutex);
  for (const auto& [queue, flight] : all.flights) {
    require(all.lists[flight.list].allocator != self, "an allocator is reset after its work has ended");
  }
  return real<reset_allocator>(self);
}

HRESULT create_list(ID3D12Device* self, UINT node, D3D12_COMMAND_LIST_TYPE type, ID3D12CommandAllocator* allocator,
                    ID3D12PipelineState* pipeline, REFIID kind, void** made) {
  const std::scoped_lock lock(all.mutex);
  const HRESULT result = real<create_list>(self, node, type, allocator, pipeline, kind, made);
  if (FAILED(result)) return result;
  auto* const list = static_cast<ID3D12GraphicsCommandList*>(*made);
  all.lists[list] = {allocator, type};
  hook<reset_allocator>(allocator->lpVtbl->Reset);
  hook<reset_list>(list->lpVtbl->Reset);
  hook<barrier>(list->lpVtbl->ResourceBarrier);
  hook<copy>(list->lpVtbl->CopyBufferRegion);
  hook<set_constants>(list->lpVtbl->SetComputeRoot32BitConstants);
  hook<set_header>(list->lpVtbl->SetComputeRootConstantBufferView);
  hook<set_binding>(list->lpVtbl->SetComputeRootUnorderedAccessView);
  hook<dispatch>(list->lpVtbl->Dispatch);
  return result;
}

// ---- Queues, and the loss of a device ----

UINT64 completed_value(ID3D12Fence* self) {
  const std::scoped_lock lock(all.mutex);
  const UINT64 value = all.is_removed ? UINT64_MAX : real<completed_value>(self);
  std::erase_if(all.flights, [&](const auto& each) { return each.second.fence == self && each.second.value <= value; });
  return value;
}

void execute(ID3D12CommandQueue* self, UINT count, ID3D12CommandList* const* lists) {
  const std::scoped_lock lock(all.mutex);
  if (++all.submissions == number("HANGS_AT")) all.is_removed = true;
  if (all.is_removed) return;
  auto* const list = reinterpret_cast<ID3D12GraphicsCommandList*>(lists[0]);
  require(count == 1 && all.flights.try_emplace(self, Flight{list}).second, "one list runs at a time");
  for (const auto& [resource, state] : all.lists[list].states) require(resource->is_alive, "a list's buffers exist");
  note("submit " + std::to_string(all.lists[list].dispatches));
  real<execute>(self, count, lists);
}

HRESULT signal_fence(ID3D12CommandQueue* self, ID3D12Fence* fence, UINT64 value) {
  const std::scoped_lock lock(all.mutex);
  hook<completed_value>(fence->lpVtbl->GetCompletedValue);
  if (all.is_removed) return S_OK;
  if (all.flights.contains(self)) all.flights[self] = {all.flights[self].list, fence, value};
  return real<signal_fence>(self, fence, value);
}

HRESULT create_queue(ID3D12Device* self, const D3D12_COMMAND_QUEUE_DESC* description, REFIID kind, void** made) {
  const std::scoped_lock lock(all.mutex);
  const HRESULT result = real<create_queue>(self, description, kind, made);
  if (FAILED(result)) return result;
  hook<execute>(static_cast<ID3D12CommandQueue*>(*made)->lpVtbl->ExecuteCommandLists);
  hook<signal_fence>(static_cast<ID3D12CommandQueue*>(*made)->lpVtbl->Signal);
  return result;
}

HRESULT removed_reason(ID3D12Device* self) {
  const std::scoped_lock lock(all.mutex);
  return all.is_removed ? DXGI_ERROR_DEVICE_HUNG : real<removed_reason>(self);
}

// ---- Identity ----

HRESULT check_feature(ID3D12Device* self, D3D12_FEATURE feature, void* data, UINT bytes) {
  const HRESULT result = real<check_feature>(self, feature, data, bytes);
  if (feature == D3D12_FEATURE_ARCHITECTURE && setting("ADAPTER") == "discrete") {
    *static_cast<D3D12_FEATURE_DATA_ARCHITECTURE*>(data) = {};
  }
  return result;
}

HRESULT describe(IDXGIAdapter3* self, DXGI_ADAPTER_DESC1* description) {
  const HRESULT result = real<describe>(self, description);
  if (setting("ADAPTER") == "warp") description->Flags = DXGI_ADAPTER_FLAG_SOFTWARE;
  if (setting("ADAPTER") == "basic") {
    description->VendorId = 0x1414;
    description->DeviceId = 0x8C;
  }
  return result;
}

HRESULT query_memory(IDXGIAdapter3* self, UINT node, DXGI_MEMORY_SEGMENT_GROUP group,
                     DXGI_QUERY_VIDEO_MEMORY_INFO* memory) {
  if (setting("BUDGET_MIB").empty()) return real<query_memory>(self, node, group, memory);
  const std::scoped_lock lock(all.mutex);
  *memory = {.Budget = number("BUDGET_MIB") << 20};
  for (const auto& [handle, each] : all.resources)
    memory->CurrentUsage += each->is_fixed() ? 0 : each->description.Width;
  return S_OK;
}

template <typename Function>
Function* from_wine(const char* name) {
  static const HMODULE module = LoadLibraryA(setting("REAL").c_str());
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(GetProcAddress(module, name)));
}

}  // namespace

extern "C" __declspec(dllexport) HRESULT D3D12CreateDevice(IUnknown* adapter, D3D_FEATURE_LEVEL level, REFIID iid,
                                                           void** device) {
  const std::scoped_lock lock(all.mutex);
  const HRESULT result = from_wine<decltype(D3D12CreateDevice)>("D3D12CreateDevice")(adapter, level, iid, device);
  if (FAILED(result)) return result;
  hook<describe>(reinterpret_cast<IDXGIAdapter3*>(adapter)->lpVtbl->GetDesc1);
  hook<query_memory>(reinterpret_cast<IDXGIAdapter3*>(adapter)->lpVtbl->QueryVideoMemoryInfo);
  const ID3D12DeviceVtbl& methods = *static_cast<ID3D12Device*>(*device)->lpVtbl;
  hook<check_feature>(methods.CheckFeatureSupport);
  hook<create_resource>(methods.CreateCommittedResource);
  hook<create_list>(methods.CreateCommandList);
  hook<create_queue>(methods.CreateCommandQueue);
  hook<removed_reason>(methods.GetDeviceRemovedReason);
  return result;
}

extern "C" __declspec(dllexport) HRESULT
D3D12SerializeRootSignature(const D3D12_ROOT_SIGNATURE_DESC* root_signature_desc, D3D_ROOT_SIGNATURE_VERSION version,
                            ID3DBlob** blob, ID3DBlob** error_blob) {
  return from_wine<decltype(D3D12SerializeRootSignature)>("D3D12SerializeRootSignature")(root_signature_desc, version,
                                                                                         blob, error_blob);
}
