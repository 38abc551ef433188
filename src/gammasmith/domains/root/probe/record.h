// Writes one JSON object a line to $HOME/record.jsonl, at once, so that a crash loses nothing.
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace probe {

constexpr int kMostOfAKind = 4000;

inline std::string Quoted(const std::string &text)
{
   std::string out = "\"";
   for (unsigned char c : text.substr(0, 600)) {
      if (c == '"' || c == '\\')
         out += '\\';
      out += c < ' ' ? ' ' : c;
   }
   return out + '"';
}

class Json {
   std::string fFields;

public:
   Json &Raw(const char *key, const std::string &value)
   {
      fFields += (fFields.empty() ? "" : ",") + Quoted(key) + ":" + value;
      return *this;
   }
   Json &Text(const char *key, const char *value) { return Raw(key, Quoted(value ? value : "")); }
   Json &Number(const char *key, double value)
   {
      char text[32] = "NaN";
      if (std::isfinite(value))
         snprintf(text, sizeof text, "%.12g", value);
      return Raw(key, text);
   }
   Json &List(const char *key, const std::vector<std::string> &items)
   {
      std::string joined;
      for (const auto &item : items)
         joined += (joined.empty() ? "" : ",") + item;
      return Raw(key, "[" + joined + "]");
   }
   std::string Str() const { return "{" + fFields + "}"; }
};

// With `once`, an event that repeats an earlier one is dropped. The state is never freed: ROOT works on at exit.
inline void Record(const char *kind, Json event, bool once = false)
{
   static auto &lock = *new std::mutex;
   static auto &counts = *new std::map<std::string, int>;
   static auto &seen = *new std::unordered_set<std::string>;
   static const int file =
      open((std::string(getenv("HOME")) + "/record.jsonl").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

   std::string line = event.Text("kind", kind).Str() + "\n";
   std::lock_guard<std::mutex> guard(lock);
   if (counts[kind] > kMostOfAKind || (once && !seen.insert(line).second))
      return;
   if (++counts[kind] > kMostOfAKind)
      line = Json().Text("kind", "capped").Text("what", kind).Str() + "\n";
   (void)!write(file, line.data(), line.size());
}

// The function that a hook stands in front of. Its library may not be loaded yet: cling loads one when it misses a
// symbol, and the hook has supplied that symbol.
inline void *Next(const char *symbol, const char *library)
{
   void *found = dlsym(RTLD_NEXT, symbol);
   return found ? found : dlsym(dlopen(library, RTLD_LAZY | RTLD_GLOBAL), symbol);
}

// Code that cling has compiled lies in no library.
inline bool InMacro(void *address)
{
   thread_local auto &known = *new std::unordered_map<void *, bool>;
   auto [entry, fresh] = known.emplace(address, false);
   Dl_info info;
   if (fresh)
      entry->second = !dladdr(address, &info);
   return entry->second;
}

} // namespace probe

// Defines `name` under the mangled `symbol` of a function of ROOT. In its body, `real` is ROOT's own.
#define HOOK(type, name, symbol, ...) \
   type name(__VA_ARGS__) asm(symbol); \
   static constexpr const char *name##Symbol = symbol; \
   type name(__VA_ARGS__)
#define REAL(name, library) static const auto real = (decltype(&name))probe::Next(name##Symbol, library)
#define CALLED_BY_MACRO probe::InMacro(__builtin_return_address(0))
