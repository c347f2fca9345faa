#import common
const N = 1;
