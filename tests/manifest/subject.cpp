// The types that the manifest tests compare. With CHANGED defined, each type in namespace `changed`
// differs in one way, and those in `compatible` differ in ways that do not affect the ABI.
#include <array>
#include <atomic>
#include <chrono>
#include <complex>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <expected>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

#include <graft/detail/type_root.hpp>

#ifdef CHANGED
#define VARIANT(original, changed) changed
#else
#define VARIANT(original, changed) original
#endif

// NOLINTBEGIN: these declarations are test data, and each unusual form is deliberate.
// clang-format off
namespace changed {
struct Reordered { VARIANT(long net; long tax;, long tax; long net;) };
struct Retyped { VARIANT(long, double) amount; };
struct Extended { long id; char tier; VARIANT(, int retry_count;) };
struct Shortened { long id; char tier; VARIANT(int retry_count;, ) };
struct BitField { unsigned low : VARIANT(3, 4); unsigned high : 5; };
struct Bounds { long id; char code[VARIANT(4, 6)]; };
struct VARIANT(, alignas(16)) Aligned { long first; long second; };
enum class Renumbered { VARIANT(, trial = -1) };
enum class Negative : int { invalid = VARIANT(-1, -2) };
enum class Widened : VARIANT(char, long) { only };
struct Left { long left; };
struct Right { long right; };
#ifdef CHANGED
struct SwappedBases : Right, Left {};
#else
struct SwappedBases : Left, Right {};
#endif
struct VirtualBase : VARIANT(, virtual) Left {};
struct Vtable { VARIANT(virtual void open(); virtual void close();, virtual void close(); virtual void open();) };
struct VirtualResult { virtual VARIANT(int, long) get_count(); };
struct VirtualDestructor { virtual void open(); VARIANT(, virtual) ~VirtualDestructor(); };
struct Destructor { long id; VARIANT(, ~Destructor();) };
struct Anonymous { union { long id; VARIANT(double, float) weight; }; };
struct Unnamed { struct { VARIANT(int, float) x; } point; };
typedef struct { VARIANT(int, float) x; } Typedef;
struct Duration { VARIANT(std::chrono::milliseconds, std::chrono::microseconds) timeout; };

template <int> struct Leaf { VARIANT(int, float) value; };
struct ViaPointer { Leaf<1>** leaf; Leaf<1> get() { return **leaf; } };
struct ViaVector { std::vector<Leaf<2>> leaves; Leaf<2> get() { return leaves[0]; } };
struct ViaVariant { std::variant<long, Leaf<3>> leaf; };
struct ViaTuple { std::tuple<long, Leaf<4>> leaf; };
struct ViaMap { std::unordered_map<int, Leaf<5>> leaves; Leaf<5> get() { return {}; } };
struct ViaFunction { std::function<void(const Leaf<6>&)> visit; Leaf<6> get() { return {}; } };
struct ViaSharedPointer { std::shared_ptr<Leaf<7>> leaf; Leaf<7> get() { return *leaf; } };
struct ViaBase : Leaf<8> {};
struct ViaVirtualFunction { virtual void visit(Leaf<9>&); Leaf<9> get() { return {}; } };

struct Thrown : std::exception { VARIANT(int, float) code; };
struct Keyed : std::exception { const char* what() const noexcept override; VARIANT(int, float) code; };
VARIANT(const char* Keyed::what() const noexcept { return "keyed"; }, )
struct Imported { VARIANT(int, float) amount; };
struct Settings { VARIANT(int, float) fee; };
inline Settings settings;
namespace { struct Internal { VARIANT(int, float) count; }; }
}  // namespace changed

namespace compatible {
struct Functions { long id; VARIANT(, long get_id() const; static inline int count = 0; using Id = long;) };
struct Alias { VARIANT(long, std::int64_t) id; };
struct Defaulted { long id; VARIANT(, ~Defaulted() = default;) };
struct OwnsString { std::string text; VARIANT(, ~OwnsString();) };
struct Opaque VARIANT({ long secret; }, );
struct Handle { Opaque* opaque; };
struct NotShared { VARIANT(int, double) value; };
NotShared not_shared;

enum class Tier : char { basic = 'b', gold };
enum Wide : unsigned long { highest = ~0UL };
template <class...> struct Types {};
template <auto...> struct Values {};
struct Pinned { Pinned(Pinned&&) = delete; long id; };
struct MoveOnly { MoveOnly(MoveOnly&&) = default; MoveOnly(const MoveOnly&) = delete; long id; };
struct MoveAssigned { MoveAssigned& operator=(MoveAssigned&&); long id; };
struct DefaultArgument { DefaultArgument(const DefaultArgument&, int = 0); long id; };
struct Interface { virtual ~Interface(); virtual explicit operator long() const; virtual void put(long); virtual void put(const std::string&); };
struct Implementation : virtual Interface { void put(long) override; };
struct Optional { std::optional<long> value; };
struct Expected { std::expected<long, Tier> value; };
struct Pair { std::pair<int, long> value; };
struct Tuple { std::tuple<int, long> value; };
struct Variant { std::variant<int, long> value; };
struct Locked { std::mutex mutex; };
struct Counter { std::atomic<unsigned long> value; };
struct [[gnu::packed]] Packed { char tag; long value; };
struct Spellings {
  Types<long, unsigned long, unsigned short, long long, unsigned, signed char, long double, char8_t, bool> integers;
  Types<const char*, char* const, const volatile int&, const int (&)[3], int (*)(long, ...), int Pinned::*, void (Pinned::*)() const&, long() const noexcept, const Types<>*> declarators;
  Values<1, 2UL, -3L, 'a', '\n', '\'', static_cast<unsigned char>(200), static_cast<char>(-1), static_cast<short>(-4), true, Tier::gold, highest, L'x'> values;
  Values<1.5, nullptr, &not_shared> unportable_values;
  std::complex<double> complex;
  std::nullptr_t null;
  std::max_align_t aligned;
  std::va_list arguments;
  long (Pinned::*member_function)(int) const;
  alignas(32) short matrix[2][3];
  unsigned flag : 1;
  unsigned : 0;
  long signed_field : 40;
  [[no_unique_address]] Types<> empty;
  Wide wide;
};
struct Containers {
  std::map<std::string, std::vector<std::pair<long, unsigned short>>> map;
  std::unordered_map<std::string_view, std::unique_ptr<Interface>> table;
  std::deque<std::array<unsigned char, 16>> queue;
  std::list<std::shared_ptr<const std::string>> list;
  std::vector<long>::const_iterator iterator;
  std::span<const std::byte> bytes;
  std::function<std::vector<std::string>(const std::map<long, std::string>&, std::size_t)> callback;
  std::chrono::system_clock::time_point time;
  std::variant<std::monostate, std::string, std::optional<std::wstring>> variant;
};
}  // namespace compatible

template <class... Types>
void mark_types() {
  static_assert((sizeof(Types) + ...) != 0);
  (graft::detail::mark_type_root<graft::detail::TypeRole::named_state, Types>(), ...);
}

// The original exports this function, and the changed build imports it.
long get_amount(const changed::Imported& imported) VARIANT({ return imported.amount; }, ;)

long use_types() {
  using namespace changed;
  using namespace compatible;
  struct Local { VARIANT(int, float) count; };
  mark_types<Reordered, Retyped, Extended, Shortened, BitField, Bounds, Aligned, Renumbered, Negative,
             Widened, SwappedBases, VirtualBase, Vtable, VirtualResult, VirtualDestructor, Destructor,
             Anonymous, Unnamed, Typedef, Duration, ViaPointer, ViaVector, ViaVariant, ViaTuple, ViaMap,
             ViaFunction, ViaSharedPointer, ViaBase, ViaVirtualFunction, Internal, Local>();
  mark_types<Functions, Alias, Defaulted, OwnsString, Handle, Pinned, MoveOnly, MoveAssigned,
             DefaultArgument, Implementation, Optional, Expected, Pair, Tuple, Variant, Locked,
             Counter, Packed, Spellings, Containers>();
  graft::detail::mark_type_root<graft::detail::TypeRole::signature, std::vector<long>(const std::string&)>();
  static Typedef volatile named_by_typedef;
  if (++settings.fee == named_by_typedef.x) throw Thrown{};
  if (settings.fee == 2) throw Keyed{};
  return get_amount(Imported{});
}
// clang-format on
// NOLINTEND
