#include "reference/base/files.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <sstream>
#include <utility>

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

constexpr std::size_t kLargestRead = std::size_t{1} << 30;

Descriptor open_for_reading(const Path& path, int flags = 0) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | flags));
  if (!file) throw InputError("{}: {}; check the path", path.string(), last_system_error());
  if (std::filesystem::is_directory(path)) {
    throw InputError("{}: is a folder; name a file", path.string());
  }
  return file;
}

std::string decode_utf16(std::string bytes, const Path& path) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"),
                                                          iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter.get(), &from, &unread, &to, &room);
  if (unread != 0) throw InputError("{}: damaged UTF-16; save it as UTF-8", path.string());
  text.resize(text.size() - room);
  return text;
}

std::string with_unix_line_ends(std::string_view text) {
  std::string clean;
  clean.reserve(text.size());
  char previous = 0;
  for (const char c : text) {
    if (c != '\n' || previous != '\r') clean += c == '\r' ? '\n' : c;
    previous = c;
  }
  return clean;
}

/// Standard output or standard error, if it goes to this file.
std::optional<int> stream_into(const struct stat& file) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat own{};
    if (::fstat(stream, &own) == 0 && own.st_dev == file.st_dev && own.st_ino == file.st_ino) {
      return stream;
    }
  }
  return std::nullopt;
}

/// Writes a draft beside `path` and renames it. False, with errno set, if that fails.
bool replace_file(const Path& path, std::string_view bytes, std::optional<mode_t> permissions) {
  const std::string draft = fmt::format("{}.{}.part", path.string(), ::gettid());
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return false;
  if (permissions) ::fchmod(file.get(), *permissions);  // which some file systems cannot do
  if (write_all(file.get(), bytes) && ::fsync(file.get()) == 0 &&
      std::rename(draft.c_str(), path.c_str()) == 0) {
    return true;
  }
  const int cause = errno;
  ::unlink(draft.c_str());
  errno = cause;
  return false;
}

bool write_to(const Path& path, std::string_view bytes) {
  struct stat old{};
  if (::stat(path.c_str(), &old) != 0) return replace_file(path, bytes, std::nullopt);
  if (const auto stream = stream_into(old)) return write_all(*stream, bytes);
  if (S_ISREG(old.st_mode)) {
    return replace_file(std::filesystem::canonical(path), bytes, old.st_mode & 0777);
  }
  // A device or a pipe must be written to, not replaced.
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), bytes);
}

}  // namespace

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

MappedFile::MappedFile(const Path& path) {
  const Descriptor file = open_for_reading(path, O_NONBLOCK);  // or a pipe would wait for a writer
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw InputError("{}: is not a regular file; save it to one first", path.string());
  }
  size_ = status.st_size;
  if (size_ == 0) throw InputError("{}: is empty; write or download it again", path.string());
  address_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address_ == MAP_FAILED) {
    throw Unavailable("{}: cannot be mapped: {}", path.string(), last_system_error());
  }
}

MappedFile::~MappedFile() { ::munmap(address_, size_); }

std::string read_bytes(const Path& path) {
  const Descriptor file = open_for_reading(path);
  const auto require_room = [&](std::size_t size) {
    if (size > kLargestRead)
      throw InputError("{}: is larger than 1 GiB; use a part of it", path.string());
  };
  if (struct stat status{}; ::fstat(file.get(), &status) == 0) require_room(status.st_size);
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0) throw InputError("{}: cannot be read: {}", path.string(), last_system_error());
    require_room(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  return bytes;
}

std::string read_text(const Path& path, TextMode mode) {
  std::string text = read_bytes(path);
  if (mode == TextMode::kClean) {
    refuse_lfs_pointer(text, path);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
      text = decode_utf16(std::move(text), path);
    }
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (text.find('\0') != std::string::npos) {
      throw InputError(
          "{}: holds NUL bytes, so it is not text; unpack or export it, or save it as UTF-8",
          path.string());
    }
    text = with_unix_line_ends(text);
  }
  require_utf8(text, path.string());
  return text;
}

void for_each_line(const Path& path, const std::string& text,
                   const std::function<void(const std::string&, const std::string&)>& visit) {
  std::istringstream lines(text);
  Index number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (!trim(line).empty()) visit(line, fmt::format("{}, line {}", path.string(), number));
  }
}

void require_utf8(std::string_view text, std::string_view what) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (utf8proc_ssize_t at = 0; at < std::ssize(text);) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(bytes + at, std::ssize(text) - at, &character);
    if (length < 0) {
      throw InputError("{}: line {} is not valid UTF-8; save it as UTF-8", what,
                       1 + std::ranges::count(text.substr(0, at), '\n'));
    }
    at += length;
  }
}

void refuse_lfs_pointer(std::string_view bytes, const Path& path) {
  if (bytes.starts_with("version https://git-lfs")) {
    throw InputError("{}: is a Git LFS pointer, not the file itself; run 'git lfs pull'",
                     path.string());
  }
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

void make_folder(const Path& path) {
  std::error_code error;
  if (!path.empty()) std::filesystem::create_directories(path, error);
  if (error) {
    throw InputError("{}: cannot make this folder: {}; choose another place", path.string(),
                     error.message());
  }
}

void write_file(const Path& path, std::string_view bytes) {
  make_folder(path.parent_path());
  if (!write_to(path, bytes)) {
    throw InputError("{}: cannot be written: {}; choose another place", path.string(),
                     last_system_error());
  }
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace scissorhands
