// The same on every system, under a path that is neither ASCII nor within Windows' 260 characters.
#include "base/file_system.h"

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/locked_file.h"
#include "base/path.h"
#include "support/support.h"

namespace surefoot {
namespace {

class DeepFolder : public testing::Test {
 protected:
  [[nodiscard]] std::vector<std::filesystem::path> listed() const {
    std::error_code failure;
    std::vector<std::filesystem::path> paths = paths_in_folder(folder_, failure);
    EXPECT_FALSE(failure) << failure.message();
    return paths;
  }

  test::ScratchFolder scratch_;
  std::filesystem::path folder_ =
      scratch_.path() / to_path("模型 é") / std::string(150, 'a') / std::string(150, 'b') / to_path("בדיקה 🎄");
  std::filesystem::path file_ = folder_ / "one.bin";
};

TEST_F(DeepFolder, IsMadeWrittenListedAndRead) {
  EXPECT_EQ(entry_at(folder_).kind, FolderEntry::kAbsent);
  ASSERT_TRUE(replace_file(file_, "old"));
  ASSERT_TRUE(replace_file(file_, "a\r\nb\x1a"));
  EXPECT_EQ(entry_at(folder_).kind, FolderEntry::kFolder);
  EXPECT_EQ(entry_at(file_).kind, FolderEntry::kFile);
  EXPECT_EQ(entry_at(file_).size, 5U);
  EXPECT_EQ(entry_at(file_ / "below").kind, FolderEntry::kAbsent);
  EXPECT_EQ(listed(), std::vector{file_});
  EXPECT_EQ(read_file(folder_ / "../" / folder_.filename() / "./one.bin", 5), "a\r\nb\x1a");
  EXPECT_EQ(MappedFile(file_).bytes().back(), std::byte{0x1a});
}

TEST_F(DeepFolder, HasFilesToldApartMovedAndRemoved) {
  const std::filesystem::path other = folder_ / "two.bin";
  ASSERT_TRUE(replace_file(file_, "same") && replace_file(other, "same"));
  EXPECT_TRUE(is_same_file(file_, folder_ / "." / "one.bin"));
  EXPECT_FALSE(is_same_file(file_, other));
  EXPECT_FALSE(move_file(file_, other));
  EXPECT_FALSE(is_named(file_));
  EXPECT_FALSE(is_same_file(file_, file_));
  EXPECT_THAT(move_file(file_, other).message(), testing::HasSubstr("ile"));
  EXPECT_FALSE(remove_file(other));
  EXPECT_FALSE(remove_file(other));
  EXPECT_THAT(listed(), testing::IsEmpty());
}

TEST_F(DeepFolder, HoldsALockForOneHolderAtATime) {
  make_folder(folder_);
  {
    const LockedFile first(file_);
    ASSERT_TRUE(first.is_held());
    first.put('1');
    EXPECT_FALSE(LockedFile(file_).is_held());
  }
  EXPECT_EQ(LockedFile(file_).get(), '1');
}

TEST_F(DeepFolder, CannotBeListedWhileItIsAbsent) {
  std::error_code failure;
  EXPECT_THAT(paths_in_folder(folder_, failure), testing::IsEmpty());
  EXPECT_TRUE(failure);
}

}  // namespace
}  // namespace surefoot
