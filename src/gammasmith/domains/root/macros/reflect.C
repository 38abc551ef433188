// For each class named in the file `classes`, prints its title, bases and public methods as cling knows them.
#include <TBaseClass.h>
#include <TClass.h>
#include <TMethod.h>

#include <fstream>

void reflect()
{
   gErrorIgnoreLevel = kFatal;
   std::ifstream names("classes");
   for (std::string name; std::getline(names, name);) {
      printf("class\t%s\n", name.c_str());
      fflush(stdout); // after a crash, the last name tells where to go on
      auto *type = TClass::GetClass(name.c_str(), true, true);
      if (!type || !type->GetClassInfo())
         continue;
      for (auto *base : TRangeDynCast<TBaseClass>(type->GetListOfBases()))
         printf("base\t%s\n", base->GetName());
      for (auto *method : TRangeDynCast<TMethod>(type->GetListOfMethods())) {
         if (!(method->Property() & kIsPublic))
            continue;
         const bool makes = method->ExtraProperty() & kIsConstructor;
         printf("method\t%s\t%s%s%s%s\n", method->GetName(), method->Property() & kIsStatic ? "static " : "",
                method->GetSignature(), makes ? "" : " -> ", makes ? "" : method->GetReturnTypeName());
      }
      printf("title\t%s\n", type->GetTitle());
   }
   printf("class\t\n");
}
