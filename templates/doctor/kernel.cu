// Passes numbers through a kernel, cuBLAS and cuDNN, and checks what comes back.
// Exits with 77 if there is no GPU, with 78 if the driver is too old, with 79 if cuBLAS is,
// and with 1 on any other fault.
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

static const int SIDE = 16;

__global__ void power(float* values, float exponent) { values[threadIdx.x] = rintf(powf((float)threadIdx.x, exponent)); }

// A GEMM, since that is what an old cuBLAS fails at on a newer GPU. Returns a new matrix.
static float* multiply_by_twice_identity(const float* values) {
  float diagonal[COUNT] = {0}, one = 1, zero = 0;
  for (int i = 0; i < SIDE; i++) diagonal[i * SIDE + i] = 2;
  float *right, *product;
  REQUIRE(cudaMalloc((void**)&right, sizeof diagonal));
  REQUIRE(cudaMalloc((void**)&product, sizeof diagonal));
  REQUIRE(cudaMemcpy(right, diagonal, sizeof diagonal, cudaMemcpyHostToDevice));
  cublasHandle_t cublas;
  REQUIRE(cublasCreate(&cublas));
  cublasStatus_t status =
      cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, values, SIDE, right, SIDE, &zero, product, SIDE);
  if (status == CUBLAS_STATUS_EXECUTION_FAILED || status == CUBLAS_STATUS_ARCH_MISMATCH) {
    printf("the cuBLAS of CUDA %d.%d cannot multiply matrices on this GPU\n", CUDART_VERSION / 1000,
           CUDART_VERSION % 1000 / 10);
    exit(79);
  }
  require(status, "cublasSgemm");
  return product;
}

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
  power<<<1, COUNT>>>(values, 2);
  REQUIRE(cudaPeekAtLastError());

  float factor = 2;
  values = multiply_by_twice_identity(values);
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
