// The physical limits of an x86-64 processor with AVX2 or AVX-512: peak multiply-adds, and reading from memory.
//
//   cc -O2 -march=native -pthread limits.c -o limits && ./limits [--memory] PROCESSOR...
//
// One thread is pinned to each logical processor named. The output is a JSON object of rates per second, each the
// median of three runs. A multiply-add counts as two operations. --memory leaves the arithmetic out.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if defined __AVX512BW__
enum { kWidth = 64, kChains = 16 };
#elif defined __AVX2__
enum { kWidth = 32, kChains = 12 };
#else
#error "the limits are measured with AVX2 or AVX-512"
#endif
typedef long long Vector __attribute__((vector_size(kWidth), may_alias));

enum { kRuns = 3, kIterations = 20000000 };
static const size_t kMemoryBytes = (size_t)1 << 30;  // Far more than any cache holds.

typedef struct {
  char* data;
  size_t bytes;
  int streams;
  int prefetch;  // How many bytes ahead, or 0.
} Job;

typedef struct {
  void (*kernel)(Job);
  Job job;
  atomic_int* waiting;
  pthread_t thread;
  double start, end;
} Worker;

typedef struct {
  int count;
  char** processors;
} Team;

static void die(const char* message) {
  fprintf(stderr, "limits: %s\n", message);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// Each thread fills what it will read, which puts that on its own NUMA node.
static void fill_memory(Job job) { memset(job.data, 1, job.bytes); }

// Reads the job's bytes once, as interleaved sequential streams.
static void read_memory(Job job) {
  // An odd stride keeps the streams out of each other's cache sets. It drops a few KiB of each.
  const size_t stride = (job.bytes / job.streams / 4096 * 4096) - 17 * 256;
  Vector sum = {0};
  for (size_t offset = 0; offset < stride; offset += 256) {
    for (int stream = 0; stream < job.streams; ++stream) {
#pragma GCC unroll 4
      for (int line = 0; line < 256; line += 64) {
        const char* address = job.data + stream * stride + offset + line;
        if (job.prefetch != 0) __builtin_prefetch(address + job.prefetch);
        for (int part = 0; part < 64; part += kWidth) sum ^= *(const Vector*)(address + part);
      }
    }
  }
  __asm__ volatile("" ::"v"(sum));
}

// Issues `code` on independent accumulators, which hides its latency. %0 accumulates, %1 is scratch, %2 the input.
#define PEAK_KERNEL(name, code)                                                    \
  static void name(Job job) {                                                      \
    (void)job;                                                                     \
    Vector sums[kChains] = {0}, scratch, input = (Vector){0} + 0x3c233c573c233c57; \
    for (int iteration = 0; iteration < kIterations; ++iteration) {                \
      _Pragma("GCC unroll 16") for (int chain = 0; chain < kChains; ++chain) {     \
        __asm__ volatile(code : "+v"(sums[chain]), "=&v"(scratch) : "v"(input));   \
      }                                                                            \
    }                                                                              \
  }

#if defined __AVX512VNNI__
PEAK_KERNEL(multiply_int8, "vpdpbusd %2, %2, %0")
#elif defined __AVXVNNI__
PEAK_KERNEL(multiply_int8, "%{vex%} vpdpbusd %2, %2, %0")
#else
PEAK_KERNEL(multiply_int8, "vpmaddubsw %2, %2, %1; vpmaddwd %2, %1, %1; vpaddd %1, %0, %0")
#endif
// Products of 4-bit weights are small enough to be summed in 16 bits over a block.
PEAK_KERNEL(multiply_int8_narrow, "vpmaddubsw %2, %2, %1; vpaddw %1, %0, %0")
PEAK_KERNEL(multiply_fp32, "vfmadd231ps %2, %2, %0")
#ifdef __AVX512BF16__
PEAK_KERNEL(multiply_bf16, "vdpbf16ps %2, %2, %0")
#endif

// Starts its clock only when every thread is running.
static void* run_worker(void* argument) {
  Worker* worker = argument;
  --*worker->waiting;
  while (*worker->waiting != 0) sched_yield();
  worker->start = now();
  worker->kernel(worker->job);
  worker->end = now();
  return NULL;
}

static void start_pinned(Worker* worker, int processor) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(processor, &mask);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof mask, &mask);
  if (pthread_create(&worker->thread, &attributes, run_worker, worker) != 0) die("cannot use one of the processors");
  pthread_attr_destroy(&attributes);
}

// Shares the job's bytes among the team, and returns the seconds from the first start to the last end.
static double run_once(Team team, void (*kernel)(Job), Job job) {
  Worker workers[team.count];
  atomic_int waiting = team.count;
  job.bytes = job.bytes / team.count / 4096 * 4096;
  for (int index = 0; index < team.count; ++index) {
    workers[index] = (Worker){.kernel = kernel, .job = job, .waiting = &waiting};
    if (job.data != NULL) workers[index].job.data += index * job.bytes;
    start_pinned(&workers[index], atoi(team.processors[index]));
  }
  double start = 0, end = 0;
  for (int index = 0; index < team.count; ++index) {
    pthread_join(workers[index].thread, NULL);
    if (index == 0 || workers[index].start < start) start = workers[index].start;
    if (workers[index].end > end) end = workers[index].end;
  }
  return end - start;
}

static int ascending(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static double median_seconds(Team team, void (*kernel)(Job), Job job) {
  double seconds[kRuns];
  for (int run = 0; run < kRuns; ++run) seconds[run] = run_once(team, kernel, job);
  qsort(seconds, kRuns, sizeof *seconds, ascending);
  return seconds[kRuns / 2];
}

static double operations_per_second(Team team, void (*kernel)(Job), int bytes_per_element) {
  const double elements = (double)team.count * kIterations * kChains * kWidth / bytes_per_element;
  return 2 * elements / median_seconds(team, kernel, (Job){0});
}

// The best of several ways to read, since processors differ in which suits them.
static double bytes_per_second(Team team) {
  char* data = mmap(NULL, kMemoryBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) die("cannot allocate 1 GiB");
  madvise(data, kMemoryBytes, MADV_HUGEPAGE);
  run_once(team, fill_memory, (Job){.data = data, .bytes = kMemoryBytes});
  static const int kPatterns[][2] = {{1, 0}, {1, 2048}, {2, 0}, {4, 0}, {4, 1024}, {4, 2048}, {8, 0}, {8, 1024}};
  double best = 0;
  for (size_t index = 0; index < sizeof kPatterns / sizeof *kPatterns; ++index) {
    const Job job = {data, kMemoryBytes, kPatterns[index][0], kPatterns[index][1]};
    const double rate = (double)kMemoryBytes / median_seconds(team, read_memory, job);
    if (rate > best) best = rate;
  }
  munmap(data, kMemoryBytes);
  return best;
}

int main(int argc, char** argv) {
  const int memory_only = argc > 1 && strcmp(argv[1], "--memory") == 0;
  const Team team = {argc - 1 - memory_only, argv + 1 + memory_only};
  if (team.count < 1) die("name the logical processors to run on, such as: limits 0 1");
  printf("{");
  if (!memory_only) {
    printf("\"int8\": %.4g, ", operations_per_second(team, multiply_int8, 1));
    printf("\"int8_narrow\": %.4g, ", operations_per_second(team, multiply_int8_narrow, 1));
    printf("\"fp32\": %.4g, ", operations_per_second(team, multiply_fp32, 4));
#ifdef __AVX512BF16__
    printf("\"bf16\": %.4g, ", operations_per_second(team, multiply_bf16, 2));
#endif
  }
  printf("\"memory\": %.4g}\n", bytes_per_second(team));
  return 0;
}
