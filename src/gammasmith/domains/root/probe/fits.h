// Every minimisation, however quiet: TH1::Fit and its kin, RooFit, the Minimizer classes, and bare TMinuit.
#pragma once

#include "record.h"

#include <Fit/ParameterSettings.h>
#include <HFitInterface.h>
#include <Math/Minimizer.h>
#include <TF1.h>
#include <TFitResultPtr.h>
#include <TH1.h>
#include <TMinuit.h>

namespace probe {

thread_local int depth = 0;            // of calls to a minimiser, which can nest
thread_local Json *inFit = nullptr;    // the TH1::Fit that is under way

struct Nested {
   Nested() { ++depth; }
   ~Nested() { --depth; }
};

Json Parameter(const std::string &name, double value, double error, double low, double high)
{
   return Json().Text("name", name.c_str()).Number("value", value).Number("error", error).Number("low", low).Number("high", high);
}

// Only Minuit and Minuit2 (`full`) can say how a parameter was set up; the others would log an error.
bool Minimized(const char *kind, ROOT::Math::Minimizer *minimizer, bool (*real)(ROOT::Math::Minimizer *), bool full)
{
   bool valid;
   {
      Nested nested;
      valid = real(minimizer);
   }
   if (depth)
      return valid;
   std::vector<std::string> parameters;
   const double *values = full ? minimizer->X() : nullptr, *errors = full ? minimizer->Errors() : nullptr;
   for (unsigned i = 0; values && i < minimizer->NDim() && i < 200; ++i) {
      ROOT::Fit::ParameterSettings how;
      if (!minimizer->GetVariableSettings(i, how) || minimizer->IsFixedVariable(i))
         continue;
      const double low = how.HasLowerLimit() ? how.LowerLimit() : NAN, high = how.HasUpperLimit() ? how.UpperLimit() : NAN;
      parameters.push_back(Parameter(minimizer->VariableName(i), values[i], errors ? errors[i] : NAN, low, high).Str());
   }
   Json event;
   event.Number("valid", valid).Number("status", minimizer->Status()).Number("minimum", minimizer->MinValue());
   if (full)
      event.Number("covariance", minimizer->CovMatrixStatus()).List("parameters", parameters);
   if (inFit)
      *inFit = event;
   else
      Record(kind, event);
   return valid;
}

template <class Call>
TFitResultPtr Fitted(TObject *object, TF1 *function, double content, Call call)
{
   Json event;
   struct Within {
      Json *outer = inFit;
      ~Within() { inFit = outer; }
   } within;
   inFit = &event;
   TFitResultPtr result = call();
   if (!depth && function) {
      event.Number("code", int(result)).Text("object", object->GetName()).Text("class", object->ClassName());
      event.Text("function", function->GetName()).Number("content", content).Number("address", double(size_t(object) % (1ul << 36)));
      Record("fit", event.Number("points", function->GetNumberFitPoints()).Number("free", function->GetNumberFreeParameters()));
   }
   return result;
}

#define MINIMIZER(name, symbol, library, kind, full) \
   HOOK(bool, name, symbol, ROOT::Math::Minimizer *self) \
   { \
      REAL(name, library); \
      return Minimized(kind, self, real, full); \
   }
MINIMIZER(Minuit2, "_ZN4ROOT7Minuit216Minuit2Minimizer8MinimizeEv", "libMinuit2.so", "fit", true)
MINIMIZER(Minuit2Hesse, "_ZN4ROOT7Minuit216Minuit2Minimizer5HesseEv", "libMinuit2.so", "hesse", true)
MINIMIZER(Minuit, "_ZN16TMinuitMinimizer8MinimizeEv", "libMinuit.so", "fit", true)
MINIMIZER(MinuitHesse, "_ZN16TMinuitMinimizer5HesseEv", "libMinuit.so", "hesse", true)
MINIMIZER(Linear, "_ZN16TLinearMinimizer8MinimizeEv", "libMinuit.so", "fit", false)
MINIMIZER(Fumili, "_ZN16TFumiliMinimizer8MinimizeEv", "libFumili.so", "fit", false)
MINIMIZER(Gsl, "_ZN4ROOT4Math12GSLMinimizer8MinimizeEv", "libMathMore.so", "fit", false)
MINIMIZER(GslSquares, "_ZN4ROOT4Math15GSLNLSMinimizer8MinimizeEv", "libMathMore.so", "fit", false)

#define FIT(name, type, mangled, content) \
   HOOK(TFitResultPtr, name, \
        "_ZN4ROOT3Fit9FitObjectEP" mangled "P3TF1R9Foption_tRKNS_4Math16MinimizerOptionsEPKcRNS0_9DataRangeE", \
        type *object, TF1 *function, void *option, void *minimizer, const char *drawing, void *range) \
   { \
      REAL(name, "libHist.so"); \
      return Fitted(object, function, content, [&] { return real(object, function, option, minimizer, drawing, range); }); \
   }
FIT(FitHistogram, TH1, "3TH1", object->GetSumOfWeights() + object->GetMean())
FIT(FitGraph, TObject, "6TGraph", 0)
FIT(FitGraph2D, TObject, "8TGraph2D", 0)
FIT(FitGraphs, TObject, "11TMultiGraph", 0)
FIT(FitSparse, TObject, "7THnBase", 0)

HOOK(void, Command, "_ZN7TMinuit6mnexcmEPKcPdiRi", TMinuit *self, const char *command, double *list, int size, int &flag)
{
   REAL(Command, "libMinuit.so");
   {
      Nested nested;
      real(self, command, list, size, flag);
   }
   const bool hesse = !strncasecmp(command, "HES", 3);
   if (depth || (!hesse && strncasecmp(command, "MIG", 3) && strncasecmp(command, "MINI", 4)))
      return;
   std::vector<std::string> parameters;
   for (int i = 0; i < self->fNu && i < 200; ++i) {
      TString name;
      double value, error, low, high;
      int number;
      self->mnpout(i, name, value, error, low, high, number);
      if (number > 0)
         parameters.push_back(Parameter(name.Data(), value, error, low < high ? low : NAN, low < high ? high : NAN).Str());
   }
   Json event;
   event.Number("valid", flag == 0).Number("status", flag).Number("minimum", self->fAmin);
   Record(hesse ? "hesse" : "fit", event.Number("covariance", self->fISW[1]).List("parameters", parameters));
}

} // namespace probe
