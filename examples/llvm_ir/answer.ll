; *out = (int)sqrtf(1764 + threadIdx.x), with the square root from libdevice.
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

declare float @__nv_sqrtf(float)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @answer(i32* %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %square = add i32 %thread, 1764
  %real = sitofp i32 %square to float
  %root = call float @__nv_sqrtf(float %real)
  %result = fptosi float %root to i32
  store i32 %result, i32* %out
  ret void
}
