// Reading and writing whole files.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace scissorhands {

using Path = std::filesystem::path;

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// A read-only mapping. Pages load on first use, so the file may be larger than memory.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

 private:
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

/// The bytes of a file or pipe, of at most 1 GiB.
std::string read_bytes(const Path& path);

enum class TextMode {
  kClean,  ///< drop a byte-order mark, decode UTF-16, and turn CRLF and CR into LF
  kRaw,    ///< keep every byte
};

/// A file's text as valid UTF-8.
std::string read_text(const Path& path, TextMode mode = TextMode::kClean);

/// Calls `visit` with each line of `text` that is not blank, and with its place: "FILE, line N".
void for_each_line(const Path& path, const std::string& text,
                   const std::function<void(const std::string&, const std::string&)>& visit);

/// Throws an InputError that names `what` and the line unless `text` is valid UTF-8.
void require_utf8(std::string_view text, std::string_view what);

/// Throws an InputError if `bytes` are a Git LFS pointer that stands in for the real file.
void refuse_lfs_pointer(std::string_view bytes, const Path& path);

/// Writes all of `bytes`; false, with errno set, if that fails.
bool write_all(int descriptor, std::string_view bytes);

/// Makes a folder and its parents, unless they exist.
void make_folder(const Path& path);

/// Writes a file whole or not at all, making its folder if need be.
void write_file(const Path& path, std::string_view bytes);

/// The text of the current errno.
std::string last_system_error();

}  // namespace scissorhands
