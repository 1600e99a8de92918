// A kernel walks a list that is in host memory.
struct Node {
    Node *next;
};

__global__ void walk(Node *p, int n)
{
    while (n--)
        p = p->next;
    p->next = 0;
}

int main()
{
    walk<<<1, 1>>>(new Node{new Node{new Node}}, 2);
}
