static inline float fmod_of_integers(long a_, long b_) { return b_ ? copysign((float)(abs(a_) % abs(b_)), (float)a_) : NAN; }
