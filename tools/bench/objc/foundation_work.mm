// Foundation's operations. With PLAIN defined, the same with snprintf and std::string.
#include <cstdio>
#include <string>
#include <vector>
#ifndef PLAIN
#import <Foundation/Foundation.h>
#endif

#include "work.h"

#ifndef PLAIN
@interface Adder : NSObject
@end

@implementation Adder
- (double)add:(long)whole to:(double)real with:(NSString*)text {
  return real + static_cast<double>(whole);
}
@end

@interface Relay : NSObject {
 @public
  id target_;
}
@end

@implementation Relay
- (NSMethodSignature*)methodSignatureForSelector:(SEL)selector {
  return [target_ methodSignatureForSelector:selector];
}
- (void)forwardInvocation:(NSInvocation*)invocation {
  [invocation invokeWithTarget:target_];
}
@end
#endif

namespace {

constexpr std::size_t brief = 24;
constexpr std::size_t medium = 100'000;
constexpr std::size_t large = 1'000'000;
constexpr bool ascii = true;
constexpr bool accented = false;

/// So many bytes of UTF-8, with the only "END" at the end.
template <std::size_t Size, bool IsAscii>
const std::string& bytes() {
  static const std::string text = [] {
    std::string all;
    while (all.size() < Size) all += IsAscii ? "a small house " : "été à 東京 ";
    std::size_t end = Size - 3;
    while (end > 0 && all[end - 1] != ' ') --end;
    return all.substr(0, end) + "END";
  }();
  return text;
}

#ifdef PLAIN
using String = const std::string&;

std::string string_of(const std::string& text) { return text; }
std::size_t length_of(String text) { return text.size(); }
unsigned character(String text, std::size_t index) {
  return static_cast<unsigned char>(text.at(index));
}
// NOLINTNEXTLINE(readability-redundant-string-cstr): Foundation has to find the length too.
void create(const std::string& text) { USE(std::string{text.c_str()}.data()); }
void search(String text) { USE(text.find("END")); }
void append(String text) { USE((text + text).data()); }

void format(String text, long number) {
  std::string out(text.size() + 64, '\0');
  USE(std::snprintf(out.data(), out.size(), "%s: %ld items, %.2f each, %s", "cart", number, 9.95,
                    text.c_str()));
}

template <class Work>
void in_pool(Work work) {
  work();
}
#else
using String = NSString*;

String string_of(const std::string& text) {
  return [[NSString alloc] initWithUTF8String:text.c_str()];
}
std::size_t length_of(String text) { return [text length]; }
unsigned character(String text, std::size_t index) { return [text characterAtIndex:index]; }
void create(const std::string& text) { [string_of(text) release]; }
void search(String text) { USE([text rangeOfString:@"END" options:NSLiteralSearch].location); }
void append(String text) { USE([text stringByAppendingString:text]); }

void format(String text, long number) {
  USE(([NSString stringWithFormat:@"%s: %ld items, %.2f each, %@", "cart", number, 9.95, text]));
}

template <class Work>
void in_pool(Work work) {
  NSAutoreleasePool* pool = [NSAutoreleasePool new];
  work();
  [pool release];
}
#endif

template <std::size_t Size, bool IsAscii>
class Inputs {
 public:
  static void add_to(std::vector<Work>& all, const char* size) {
    const auto add = [&](const char* what, void (*run)(long, int), long batch) {
      const auto* name =
          new std::string{what + std::string{IsAscii ? ", ASCII, " : ", accented, "} + size};
      all.push_back({name->c_str(), run, nullptr, batch, 1, 0});
    };
    constexpr long batch = Size == brief ? 256 : 1;
    add("create", repeat<[](long) { create(bytes<Size, IsAscii>()); }>, batch);
    add("format", repeat<[](long number) { format(string(), number); }>, batch);
    if constexpr (Size != medium) {
      add("read each character", repeat<read_all>, batch);
      add("search", repeat<[](long) { search(string()); }>, batch);
      add("append", repeat<[](long) { append(string()); }>, batch);
    }
  }

 private:
  static String string() {
    static String made = string_of(bytes<Size, IsAscii>());
    return made;
  }

  static void read_all(long /*number*/) {
    String text = string();
    const std::size_t length = length_of(text);
    for (std::size_t index = 0; index < length; ++index) USE(character(text, index));
  }

  template <auto Operation>
  static void repeat(long count, int /*thread*/) {
    in_pool([count] {
      for (long number = 0; number < count; ++number) Operation(number);
    });
  }
};

#ifndef PLAIN
template <std::size_t Size>
void forward(long count, int /*thread*/) {
  static String text = string_of(bytes<Size, ascii>());
  static id relay = [] {
    Relay* fresh = [Relay new];
    fresh->target_ = [Adder new];
    return fresh;
  }();
  in_pool([count] {
    for (long number = 0; number < count; ++number)
      USE(static_cast<long>([relay add:number to:0.5 with:text]));
  });
}

template <auto Question>
void ask(long count, int /*thread*/) {
  static id object = [Adder new];
  for (long number = 0; number < count; ++number) USE(Question(object));
}

void add_questions(std::vector<Work>& all) {
  const auto add = [&](const char* name, void (*run)(long, int)) {
    all.push_back({name, run, nullptr, 1024, 1, 0, true});
  };
  add("respondsToSelector:, hit",
      ask<[](id of) { return [of respondsToSelector:@selector(hash)]; }>);
  add("respondsToSelector:, miss",
      ask<[](id of) { return [of respondsToSelector:@selector(length)]; }>);
  add("conformsToProtocol:, miss",
      ask<[](id of) { return [of conformsToProtocol:@protocol(NSCopying)]; }>);
}
#endif

}  // namespace

void set_up_work() {
  in_pool([] {});
}

const Work* list_work() {
  static std::vector<Work> all;
  Inputs<brief, ascii>::add_to(all, "24 B");
  Inputs<medium, ascii>::add_to(all, "100 kB");
  Inputs<large, ascii>::add_to(all, "1 MB");
  Inputs<brief, accented>::add_to(all, "24 B");
  Inputs<medium, accented>::add_to(all, "100 kB");
  Inputs<large, accented>::add_to(all, "1 MB");
#ifndef PLAIN
  all.push_back({"forward, 24 B", forward<brief>, nullptr, 256, 1, 0});
  all.push_back({"forward, 1 MB", forward<large>, nullptr, 256, 1, 0});
  add_questions(all);
#endif
  all.push_back({});
  return all.data();
}
