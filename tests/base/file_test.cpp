// Files, and the libraries that are loaded from them.
#include "base/file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>
#include <vector>

#include "base/library.h"
#include "base/path.h"
#include "support/support.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;
using test::error_of;
using test::ScratchFolder;
using testing::EndsWith;
using testing::HasSubstr;

std::string read_range(const File& file, uint64_t offset, size_t size) {
  std::string text(size, '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

TEST(File, ReadsAndMapsUnderANonAsciiName) {
  const ScratchFolder folder;
  const fs::path path = folder.write("José 模型/a.bin", "0123456789");
  const File file(path);
  EXPECT_EQ(file.size(), 10U);
  EXPECT_EQ(read_range(file, 3, 4), "3456");
  EXPECT_EQ(read_range(file, 10, 0), "");
  const MappedFile mapped(path);
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(mapped.bytes().data()), mapped.bytes().size()), "0123456789");
  EXPECT_THAT(to_utf8(file.path()), EndsWith("José 模型/a.bin"));
}

TEST(File, ReadsBeyondFourGibibytes) {
  const ScratchFolder folder;
  const fs::path path = folder.write("sparse", "");
  constexpr uint64_t kOffset = uint64_t{5} << 30;
  std::ofstream(path, std::ios::binary).seekp(kOffset) << "far";
  EXPECT_EQ(read_range(File(path), kOffset, 3), "far");
  EXPECT_EQ(MappedFile(path).bytes()[kOffset], std::byte{'f'});
}

TEST(File, MayBeEmpty) {
  const ScratchFolder folder;
  const fs::path path = folder.write("empty", "");
  EXPECT_TRUE(MappedFile(path).bytes().empty());
  EXPECT_EQ(read_file(path, 0), "");
}

TEST(File, RefusesToReadPastItsEnd) {
  const ScratchFolder folder;
  const File file(folder.write("short", "0123456789"));
  EXPECT_THAT(error_of(SF_ERROR_IO, [&] { read_range(file, 8, 3); }), EndsWith("short ends before byte 11"));
  EXPECT_THAT(error_of(SF_ERROR_IO, [&] { read_range(file, uint64_t{1} << 63, 1); }), HasSubstr("ends before"));
  fs::resize_file(file.path(), 4);
  EXPECT_THAT(error_of(SF_ERROR_IO, [&] { read_range(file, 0, 10); }), EndsWith("ends before byte 10"));
}

TEST(File, SaysWhatAPathIsInstead) {
  const ScratchFolder folder;
  const auto refusal = [](sf_status status, const fs::path& path) {
    return error_of(status, [&] { File file(path); });
  };
  EXPECT_THAT(refusal(SF_ERROR_NOT_FOUND, folder.path() / "absent"), EndsWith("absent does not exist"));
  EXPECT_THAT(refusal(SF_ERROR_NOT_FOUND, folder.write("file", "") / "below"), EndsWith("does not exist"));
  EXPECT_THAT(refusal(SF_ERROR_IO, folder.path()), EndsWith("is a folder, not a file"));
  ASSERT_EQ(mkfifo((folder.path() / "fifo").c_str(), 0600), 0);
  EXPECT_THAT(refusal(SF_ERROR_IO, folder.path() / "fifo"), EndsWith("is a pipe or device, not a file"));
}

TEST(File, IsNotInheritedByChildProcesses) {
  const ScratchFolder folder;
  const File file(folder.write("a", "a"));
  std::vector<int> flags;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    if (fs::equivalent(entry, file.path())) flags.push_back(fcntl(std::stoi(entry.path().filename()), F_GETFD));
  }
  EXPECT_EQ(flags, std::vector{FD_CLOEXEC});
}

TEST(File, IsReadWholeOnlyWithinTheLimit) {
  const ScratchFolder folder;
  const fs::path path = folder.write("text", "12345");
  EXPECT_EQ(read_file(path, 5), "12345");
  EXPECT_THAT(error_of(SF_ERROR_LIMIT, [&] { read_file(path, 4); }), EndsWith("5 bytes, and the limit is 4 bytes"));
}

fs::path example_module() { return to_path(SUREFOOT_TEST_MODULE_DIR) / module_file_name("example"); }

fs::path folder_reported_by(void* example_own_folder) {
  fs::path folder;
  reinterpret_cast<void (*)(fs::path*)>(example_own_folder)(&folder);
  return folder;
}

TEST(Library, SaysWhyItCannotLoad) {
  const ScratchFolder folder;
  const fs::path path = folder.write("broken.so", "not a library");
  EXPECT_THAT(error_of(SF_ERROR_DEVICE, [&] { Library library(path); }), HasSubstr("broken.so: file too short"));
  const Library library(example_module());
  EXPECT_THAT(error_of(SF_ERROR_DEVICE, [&] { EXPECT_EQ(library.symbol("absent"), nullptr); }), HasSubstr("absent"));
}

TEST(OwnFolder, OfAProgramHoldsTheProgram) { EXPECT_TRUE(fs::exists(own_folder() / "test_base")); }

TEST(OwnFolder, OfALibraryIsThatOfItsFileAndNotOfALinkToIt) {
  const ScratchFolder folder;
  fs::create_symlink(example_module(), folder.path() / "link.so");
  const Library library(folder.path() / "link.so");
  EXPECT_EQ(folder_reported_by(library.symbol("example_own_folder")), fs::canonical(example_module()).parent_path());
}

TEST(OwnFolder, SurvivesARelativeLoadAndAChangeOfDirectory) {
  const ScratchFolder folder;
  fs::create_directory(folder.path() / "app");
  fs::copy_file(example_module(), folder.path() / "app/copy.so");
  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  void* module = dlopen("app/copy.so", RTLD_NOW);
  fs::current_path(before);
  ASSERT_NE(module, nullptr);
  EXPECT_EQ(folder_reported_by(dlsym(module, "example_own_folder")), fs::canonical(folder.path() / "app"));
  dlclose(module);
}

}  // namespace
}  // namespace surefoot
