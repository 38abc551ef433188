// What histograms, graphs and trees held when they were read, drawn or written.
#pragma once

#include "record.h"

#include <TCollection.h>
#include <TDirectory.h>
#include <TGraph.h>
#include <TH1.h>
#include <THStack.h>
#include <TList.h>
#include <TMultiGraph.h>
#include <TTree.h>
#include <TVirtualPad.h>

#include <algorithm>

namespace probe {

// "filled", "empty", "outside" (all entries missed the axis), "nan", or "" for what holds no data.
// dynamic_cast would tie this library to libraries that may not be loaded.
const char *State(const TObject *object)
{
   bool any = false;
   if (object->InheritsFrom("TH2Poly") || object->InheritsFrom("TProfile3D"))
      return "filled";
   if (object->InheritsFrom("TH1")) {
      auto *histogram = static_cast<const TH1 *>(object);
      if (histogram->GetBufferLength()) // reading a bin would fix its automatic axis early
         return "filled";
      const double sum = histogram->GetSumOfWeights();
      if (!std::isfinite(sum))
         return "nan";
      bool outside = false;
      for (int bin = 0; !sum && bin < histogram->GetNcells(); ++bin)
         if (histogram->GetBinContent(bin) || histogram->GetBinError(bin))
            (histogram->IsBinOverflow(bin) || histogram->IsBinUnderflow(bin) ? outside : any) = true;
      // Bins that were set to zero, as in a difference, count as entries.
      return sum || any ? "filled" : outside ? "outside" : histogram->GetEntries() ? "filled" : "empty";
   }
   if (object->InheritsFrom("TGraph")) {
      auto *graph = static_cast<const TGraph *>(object);
      for (int i = 0; i < graph->GetN(); ++i)
         if (!std::isfinite(graph->GetX()[i] + graph->GetY()[i]))
            return "nan";
      return graph->GetN() ? "filled" : "empty";
   }
   if (object->InheritsFrom("TTree"))
      return static_cast<const TTree *>(object)->GetEntries() ? "filled" : "empty";
   return "";
}

bool IsOutside(const TGraph *graph, const TVirtualPad *pad)
{
   const auto [left, right] = std::minmax_element(graph->GetX(), graph->GetX() + graph->GetN());
   const auto [bottom, top] = std::minmax_element(graph->GetY(), graph->GetY() + graph->GetN());
   return pad->XtoPad(*right) < pad->GetUxmin() || pad->XtoPad(*left) > pad->GetUxmax() ||
          pad->YtoPad(*top) < pad->GetUymin() || pad->YtoPad(*bottom) > pad->GetUymax();
}

// `pad` is one that has been painted with the object on it.
Json Described(const TObject *object, const TVirtualPad *pad = nullptr)
{
   std::string state = State(object);
   if (pad && state == "filled" && object->InheritsFrom("TGraph") && !object->InheritsFrom("TGraphPolar"))
      state = IsOutside(static_cast<const TGraph *>(object), pad) ? "hidden" : state;
   return Json().Text("name", object->GetName()).Text("class", object->ClassName()).Text("state", state.c_str());
}

// One event for each pad of a canvas. `file` is empty for a canvas that is still open at the end.
void Inspect(const TVirtualPad *pad, const char *canvas, const char *file)
{
   std::vector<std::string> items;
   std::vector<const TCollection *> lists{pad->GetListOfPrimitives()};
   for (size_t i = 0; i < lists.size(); ++i) {
      for (TIter next(lists[i]); const TObject *object = lists[i] ? next() : nullptr;) {
         if (object->InheritsFrom("TVirtualPad"))
            Inspect(static_cast<const TVirtualPad *>(object), canvas, file);
         else if (object->InheritsFrom("THStack"))
            lists.push_back(static_cast<const THStack *>(object)->GetHists());
         else if (object->InheritsFrom("TMultiGraph"))
            lists.push_back(static_cast<const TMultiGraph *>(object)->GetListOfGraphs());
         else if (items.size() < 60)
            items.push_back(Described(object, *file ? pad : nullptr).Text("option", i ? "same" : next.GetOption()).Str());
      }
   }
   Record("pad", Json().Text("canvas", canvas).Text("file", file).List("items", items), true);
}

HOOK(void, Print, "_ZN4TPad5PrintEPKcS1_", TVirtualPad *self, const char *file, const char *option)
{
   REAL(Print, "libGpad.so");
   real(self, file, option);
   Inspect(self, self->GetName(), file && *file ? file : self->GetName());
}

// A number that is not zero cannot come from an empty histogram, so the bins are seldom looked at.
double Read(const TH1 *histogram, double value, bool byMacro)
{
   thread_local const TH1 *last = nullptr;
   const bool telling = !value || !std::isfinite(value);
   if (byMacro && (telling || histogram != last))
      Record("read", Json().Text("name", histogram->GetName()).Text("state", telling ? State(histogram) : "filled"), true);
   last = byMacro ? histogram : last;
   return value;
}

#define READ(name, symbol, arguments, ...) \
   HOOK(double, name, symbol, const TH1 *self __VA_OPT__(, ) __VA_ARGS__) \
   { \
      REAL(name, "libHist.so"); \
      return Read(self, real arguments, CALLED_BY_MACRO); \
   }
READ(Entries, "_ZNK3TH110GetEntriesEv", (self))
READ(Mean, "_ZNK3TH17GetMeanEi", (self, axis), int axis)
READ(StdDev, "_ZNK3TH19GetStdDevEi", (self, axis), int axis)
READ(Maximum, "_ZNK3TH110GetMaximumEd", (self, limit), double limit)
READ(Integral, "_ZNK3TH18IntegralEPKc", (self, option), const char *option)
READ(IntegralOfBins, "_ZNK3TH18IntegralEiiPKc", (self, first, last, option), int first, int last, const char *option)

HOOK(int, Write, "_ZN14TDirectoryFile12WriteTObjectEPK7TObjectPKcS4_i", TDirectory *self, const TObject *object,
     const char *name, const char *option, int size)
{
   REAL(Write, "libRIO.so");
   if (object)
      Record("written", Described(object).Text("file", self->GetPath()), true);
   return real(self, object, name, option, size);
}

} // namespace probe
