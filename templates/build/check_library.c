/* Opens the C library that its argument names, and has it add two numbers. */
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

#ifdef _WIN32
#include <windows.h>
#define OPEN(path) LoadLibraryA(path)
#define FIND(name) GetProcAddress((HMODULE)library, name)
#define REASON "Windows cannot load it or a library that it needs"
#else
#include <dlfcn.h>
#define OPEN(path) dlopen(path, RTLD_NOW)
#define FIND(name) dlsym(library, name)
#define REASON dlerror()
#endif

/* The library's function NAME, which returns RESULT and takes the types that follow. */
#define CALL(RESULT, NAME, ...) ((RESULT(*)(__VA_ARGS__))find(#NAME))

static void* library;
static TF_Status* status;

static void fail(const char* what, const char* why) {
  printf("error: %s: %s\n", what, why);
  exit(1);
}

static void* find(const char* name) {
  void* function = (void*)FIND(name);
  if (!function) fail(name, "the library lacks it");
  return function;
}

static void require_ok(const char* what) {
  if (CALL(TF_Code, TF_GetCode, const TF_Status*)(status) != TF_OK) {
    fail(what, CALL(const char*, TF_Message, const TF_Status*)(status));
  }
}

static float* number_in(TF_Tensor* tensor) { return (float*)CALL(void*, TF_TensorData, const TF_Tensor*)(tensor); }

static void add_input(TFE_Op* op, float number) {
  TFE_TensorHandle* handle;
  TF_Tensor* tensor =
      CALL(TF_Tensor*, TF_AllocateTensor, TF_DataType, const int64_t*, int, size_t)(TF_FLOAT, NULL, 0, sizeof number);
  *number_in(tensor) = number;
  handle = CALL(TFE_TensorHandle*, TFE_NewTensorHandle, TF_Tensor*, TF_Status*)(tensor, status);
  require_ok("making a tensor");
  CALL(void, TFE_OpAddInput, TFE_Op*, TFE_TensorHandle*, TF_Status*)(op, handle, status);
  require_ok("giving an input");
}

int main(int count, char** arguments) {
  TFE_Context* context;
  TFE_Op* op;
  TFE_TensorHandle* output;
  TF_Tensor* sum;
  int outputs = 1;

  library = count == 2 ? (void*)OPEN(arguments[1]) : NULL;
  if (!library) fail("cannot open the library", REASON);
  printf("passed: TensorFlow %s loads\n", CALL(const char*, TF_Version, void)());

  status = CALL(TF_Status*, TF_NewStatus, void)();
  context = CALL(TFE_Context*, TFE_NewContext, const TFE_ContextOptions*, TF_Status*)(
      CALL(TFE_ContextOptions*, TFE_NewContextOptions, void)(), status);
  require_ok("making a context");
  op = CALL(TFE_Op*, TFE_NewOp, TFE_Context*, const char*, TF_Status*)(context, "Add", status);
  require_ok("finding the operation");
  add_input(op, 4);
  add_input(op, 38);
  CALL(void, TFE_OpSetAttrType, TFE_Op*, const char*, TF_DataType)(op, "T", TF_FLOAT);
  CALL(void, TFE_Execute, TFE_Op*, TFE_TensorHandle**, int*, TF_Status*)(op, &output, &outputs, status);
  require_ok("adding");
  sum = CALL(TF_Tensor*, TFE_TensorHandleResolve, TFE_TensorHandle*, TF_Status*)(output, status);
  require_ok("reading the sum");
  if (*number_in(sum) != 42) fail("adding", "4 and 38 did not make 42");
  printf("passed: a sum\nall checks done\n");
  return 0;
}
