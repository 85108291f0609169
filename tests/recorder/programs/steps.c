/* Calls a library's `step` ten times. */
void step(void);

int main(void)
{
    for (int i = 0; i < 10; i++)
        step();
    return 3;
}
