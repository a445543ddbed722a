interface IShape { float area(); }
struct Square : IShape { float side; float area() { return side * side; } }
float twice<T : IShape>(T shape) { let area = shape.area(); return area > 0 ? area * 2 : 0; }
RWStructuredBuffer<float> areas;
[shader("compute")] [numthreads(1, 1, 1)]
void run(uint3 id : SV_DispatchThreadID) { Square square = { 2.0 }; do { areas[id.x] = twice(square); } while (false); }
