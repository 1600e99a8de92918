// The compiler's warnings are advice.
int main()
{
    int idle;
}
