// Reading and writing ELF records in a byte string, at offsets that file_check has validated.
#pragma once

#include <elf.h>

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace graft::detail {

template <class Record>
Record read_record(std::string_view bytes, std::size_t offset) noexcept {
  Record record{};
  std::memcpy(&record, bytes.data() + offset, sizeof record);
  return record;
}

template <class Record>
std::vector<Record> read_records(std::string_view bytes, std::size_t offset, std::size_t count) {
  std::vector<Record> records(count);
  if (count != 0) std::memcpy(records.data(), bytes.data() + offset, count * sizeof(Record));
  return records;
}

template <class Record>
void write_record(std::string& bytes, std::size_t offset, const Record& record) noexcept {
  std::memcpy(bytes.data() + offset, &record, sizeof record);
}

template <class Record>
std::string_view view_as_bytes(const std::vector<Record>& records) noexcept {
  return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

}  // namespace graft::detail
