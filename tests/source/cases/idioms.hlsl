#pragma pack_matrix(row_major)

struct S0 {
    int m0;
    uint m1;
    float2 m2;
};

struct Block0 { S0 m0; };
RWStructuredBuffer<Block0> v0_data : register(u0);
RWByteAddressBuffer v1_words : register(u1);
static int v2_count = 0;
static int v4_written = 7;

static const int c0[2] = {10, 20};

static const float c1 = 0.5f;

static const uint c2 = 100u;

uint overloaded(uint v6_x) {
    return v6_x;
}

struct Class2 {
    float m0;

    static Class2 make(float m1) {
        Class2 made;
        made.m0 = m1;
        return made;
    }

    float fn2_scale() {
        float v7_y = m0;
        return v7_y;
    }
};

int overloaded(int v5_by) {
    int t0 = v2_count;
    v2_count = t0 + v5_by;
    return t0;
}

int fn5_branch(bool v9_flag) {
    return v9_flag && bool(overloaded(1)) ? (v2_count = 1, 5) : v2_count;
}

void fn4_order() {
    v4_written = overloaded(v2_count++) - 1;
    AllMemoryBarrier();
    int t6 = overloaded(1);
    v4_written = t6 - v2_count;
    AllMemoryBarrier();
    int t7 = overloaded(1);
    v4_written = v2_count - t7;
}

template <typename T>
void fn3_reset(out T v8_z) {
    v8_z = 0;
}

void fn6_main() {
    int v10_local;
    fn3_reset<int>(v10_local);
    fn4_order();
    int v2_count = fn5_branch(true);
    int v4_written = v2_count & 1;
    float t10 = Class2::make(c0[v4_written] * c1).fn2_scale();
    v0_data[0].m0.m2 = float2(t10, c1);
    int t11 = v10_local;
    if (t11 < v4_written) {
        uint v4_written = overloaded(uint(t11));
        v1_words.Store(4u, v1_words.Load(4u) ^ v4_written + v4_written);
        v1_words.InterlockedAdd(4u, c2 - 3);
        v0_data[0].m0.m2 = v0_data[0].m0.m2.yx;
    }
}

[numthreads(1, 1, 1)]
void main() {
    fn6_main();
}
