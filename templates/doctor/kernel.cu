// Passes numbers through a kernel, cuBLAS and cuDNN, and checks what comes back.
// Exits with 77 if there is no GPU, with 78 if the driver is too old, and with 1 on any other fault.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#ifndef WITHOUT_CUDNN
#include <cudnn.h>
#endif

// All three libraries report success as 0.
#define REQUIRE(call) require((int)(call), #call)

static void require(int status, const char* call) {
  if (status != 0) {
    printf("error: %s returned %d (%s)\n", call, status, cudaGetErrorString(cudaGetLastError()));
    exit(1);
  }
}

static const int COUNT = 256;

__global__ void square(float* values) { values[threadIdx.x] = (float)(threadIdx.x * threadIdx.x); }

static void require_gpu() {
  int driver = 0, devices = 0;
  cudaDriverGetVersion(&driver);
  cudaError_t status = cudaGetDeviceCount(&devices);
  if (driver == 0 || status == cudaErrorNoDevice) {
    printf("the program and its libraries load, but there is no %s\n", driver == 0 ? "NVIDIA driver" : "GPU");
    exit(77);
  }
  if (status == cudaErrorInsufficientDriver) {
    printf("the driver runs CUDA up to %d.%d, and this is CUDA %d.%d\n", driver / 1000, driver % 1000 / 10,
           CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    exit(78);
  }
  require(status, "cudaGetDeviceCount");
}

#ifndef WITHOUT_CUDNN
static void require_matching_cudnn() {
  int major = 0, minor = 0;
  REQUIRE(cudnnGetProperty(MAJOR_VERSION, &major));
  REQUIRE(cudnnGetProperty(MINOR_VERSION, &minor));
  if (major != CUDNN_MAJOR || minor < CUDNN_MINOR) {
    printf("error: cuDNN %d.%d was loaded, and the headers are of %d.%d\n", major, minor, CUDNN_MAJOR, CUDNN_MINOR);
    exit(1);
  }
}

static void scale_with_cudnn(float* values, float factor) {
  cudnnHandle_t cudnn;
  cudnnTensorDescriptor_t tensor;
  REQUIRE(cudnnCreate(&cudnn));
  REQUIRE(cudnnCreateTensorDescriptor(&tensor));
  REQUIRE(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, COUNT));
  REQUIRE(cudnnScaleTensor(cudnn, tensor, values, &factor));
}
#endif

int main() {
#ifndef WITHOUT_CUDNN
  require_matching_cudnn();
#endif
  require_gpu();

  float* values;
  REQUIRE(cudaMalloc((void**)&values, COUNT * sizeof(float)));
  square<<<1, COUNT>>>(values);
  REQUIRE(cudaPeekAtLastError());

  float factor = 2;
  cublasHandle_t cublas;
  REQUIRE(cublasCreate(&cublas));
  REQUIRE(cublasSscal(cublas, COUNT, &factor, values, 1));
  const char* parts = "a kernel and cuBLAS";
#ifndef WITHOUT_CUDNN
  scale_with_cudnn(values, 3);
  factor *= 3;
  parts = "a kernel, cuBLAS and cuDNN";
#endif

  float results[COUNT];
  REQUIRE(cudaMemcpy(results, values, sizeof results, cudaMemcpyDeviceToHost));
  for (int i = 0; i < COUNT; i++) {
    if (results[i] != factor * i * i) {
      printf("error: value %d is %g in place of %g\n", i, results[i], factor * i * i);
      return 1;
    }
  }
  cudaDeviceProp gpu;
  REQUIRE(cudaGetDeviceProperties(&gpu, 0));
  printf("%s computed correctly on %s (capability %d.%d)\n", parts, gpu.name, gpu.major, gpu.minor);
  return 0;
}
