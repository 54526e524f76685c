template <typename Type, int Tile>
__global__ void tiled(int* out) {
  *out = sizeof(Type) * 1000 + Tile;
}
template __global__ void tiled<ELEMENT, TILE>(int*);
