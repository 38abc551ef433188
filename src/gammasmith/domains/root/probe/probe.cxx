// Preloaded into root.exe, this library stands in front of some of ROOT's functions and records what they did.
// It changes no result. It may use only libCore's data symbols: the other libraries are loaded later, or never.

#define Vc_NO_VERSION_CHECK // TF1.h would otherwise need libVc at the start

#include "fits.h"
#include "objects.h"

#include <TError.h>
#include <TFile.h>
#include <TROOT.h>

#include <pwd.h>

#include <cstdarg>

namespace probe {

__attribute__((constructor)) void Start()
{
   unsetenv("LD_PRELOAD"); // the programs that ROOT starts have no libCore
   Record("start", Json());
}

// Sees a message even if gErrorIgnoreLevel hides it.
HOOK(void, Message, "ErrorHandler", int level, const char *where, const char *format, va_list arguments)
{
   REAL(Message, "libCore.so");
   if (level >= kWarning && format) {
      char text[600];
      va_list copy;
      va_copy(copy, arguments);
      vsnprintf(text, sizeof text, format, copy);
      va_end(copy);
      Json event;
      event.Text("level", level >= kError ? "Error" : "Warning").Text("where", where).Text("text", text);
      Record("message", event.Number("hidden", level < gErrorIgnoreLevel), true);
   }
   real(level, where, format, arguments);
}

// The sandbox has no list of users, and TMVA crashes if it cannot name the author of a file.
HOOK(passwd *, User, "getpwuid", uid_t id)
{
   REAL(User, "libc.so.6");
   static char name[] = "user", nothing[] = "";
   static passwd standIn{name, nothing, id, getgid(), name, getenv("HOME"), nothing};
   passwd *found = real(id);
   return found ? found : &standIn;
}

HOOK(void, Open, "_ZN5TFile4InitEb", TFile *self, bool create)
{
   REAL(Open, "libRIO.so");
   if (!create)
      Record("opened", Json().Text("path", self->GetName()), true);
   real(self, create);
}

template <class Found>
Found *Got(TDirectory *directory, const char *name, Found *found, bool byMacro)
{
   // A file that is being written is asked for what it may not hold yet.
   if (byMacro && !directory->IsWritable())
      Record("got", Json().Text("name", name).Text("file", directory->GetName()).Number("found", found != nullptr), true);
   return found;
}

HOOK(TObject *, Get, "_ZN14TDirectoryFile3GetEPKc", TDirectory *self, const char *name)
{
   REAL(Get, "libRIO.so");
   return Got(self, name, real(self, name), CALLED_BY_MACRO);
}

HOOK(void *, GetAs, "_ZN14TDirectoryFile16GetObjectCheckedEPKcPK6TClass", TDirectory *self, const char *name, void *type)
{
   REAL(GetAs, "libRIO.so");
   return Got(self, name, real(self, name, type), CALLED_BY_MACRO);
}

HOOK(void, Book, "_ZN4ROOT6Detail3RDF12RLoopManager8RegisterEPNS_8Internal3RDF11RActionBaseE", void *self, void *action)
{
   REAL(Book, "libROOTDataFrame.so");
   Record("booked", Json(), true);
   real(self, action);
}

HOOK(void, Loop, "_ZN4ROOT6Detail3RDF12RLoopManager3RunEb", void *self, bool jit)
{
   REAL(Loop, "libROOTDataFrame.so");
   Record("looped", Json(), true);
   real(self, jit);
}

HOOK(void, End, "_ZN5TRint9TerminateEi", void *self, int status)
{
   REAL(End, "libRint.so");
   if (status > 128 && status < 160) // ROOT's handler for a crash comes here too
      return real(self, status);
   Record("end", Json());
   for (TIter next(gROOT->GetListOfCanvases()); TObject *canvas = next();)
      Inspect(static_cast<TVirtualPad *>(canvas), canvas->GetName(), "");
   Record("inspected", Json());
   real(self, status);
}

} // namespace probe
